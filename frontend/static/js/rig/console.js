/** The tracker's console. */

import { call } from "../api.js";
import { find, part, pause } from "../dom.js";
import { followChanges, refresh } from "../refresh.js";
import { showCharts } from "./charts.js";
import { Link } from "./link.js";
import { operate } from "./operator.js";
import { showStatus } from "./status.js";
import { Video } from "./video.js";

const SESSION_TRIES = 12;

const root = part("console");
const isOperator = Boolean(root.querySelector("#stop"));
const link = new Link(root.dataset.socket ?? "");
export const video = new Video(find(root, "#video", HTMLCanvasElement), link);

/** A session that has just ended becomes a run once the rig has sent all of it. */
async function awaitSession() {
  const newest = () => root.querySelector("#sessions a")?.id;
  const before = newest();
  for (let tries = 1; tries <= SESSION_TRIES && newest() === before; tries++) {
    await pause(1000 * tries);
    if (link.state) await refresh().catch(() => {});
  }
  await followChanges();
}

let hadMotion = false;
link.on("state", (state) => {
  if (hadMotion && !state?.motion) awaitSession();
  hadMotion = Boolean(state?.motion);
  // A refused socket does not say why. The rig may be deleted, or the login over.
  if (link.failures % 3 === 2) {
    call("GET", root.dataset.rest ?? "").catch(({ status }) => [401, 404].includes(status) && location.reload());
  }
});
link.on("welcome", (welcome) => welcome.may_command === isOperator || location.reload());

showStatus(link, video);
showCharts(part("charts"), link, video);
if (isOperator) operate(root, link, video);
link.connect();
