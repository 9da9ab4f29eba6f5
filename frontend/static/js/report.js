/** Draws the plots of a report. The server joins this to the modules that it imports. */

import { find, findAll, readJson } from "./dom.js";
import { overlayRuns } from "./overlay.js";
import { draw, drawPlots } from "./plots.js";

drawPlots(document);
for (const root of findAll(document, "[data-pictured]")) {
  draw(find(root, ".plot", HTMLElement), overlayRuns(readJson(find(root, "script", HTMLScriptElement))));
}
