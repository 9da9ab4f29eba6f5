/** Applies a model to one chosen file, and shows the answer beside it. */

import { ApiError, call } from "./api.js";
import { find, make } from "./dom.js";
import { onFiles } from "./dropzone.js";

/** @param {HTMLElement} zone */
export function acceptPredictions(zone) {
  const output = find(zone, "output", HTMLElement);
  const picture = find(zone, "img", HTMLImageElement);
  picture.onload = () => (picture.hidden = false); // a browser cannot show every format
  let newest = new AbortController();

  onFiles(zone, async (picked) => {
    newest.abort();
    newest = new AbortController();
    const { signal } = newest;
    picture.hidden = true;
    if (picked.length !== 1) {
      output.replaceChildren(make("p", "error", "Drop one file. For many, put them in a dataset."));
      return;
    }
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(picked[0].file);
    output.replaceChildren(make("p", "muted", "Working…"));
    const body = new FormData();
    body.set("file", picked[0].file);
    try {
      /** @type {{summary: string, notes: string[]}} */
      const { summary, notes } = await call("POST", zone.dataset.predict ?? "", body, signal);
      output.replaceChildren(make("p", "summary", summary), ...notes.map((note) => make("p", "muted", note)));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!signal.aborted) output.replaceChildren(make("p", "error", error.message));
    }
  });
}
