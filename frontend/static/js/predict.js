/** Applies a model to one chosen file, with any side files, and shows the answer beside it. */

import { showAnswer } from "./answer.js";
import { ApiError, call } from "./api.js";
import { find, make } from "./dom.js";
import { onFiles } from "./dropzone.js";
import { t } from "./words.js";

const MOST_FILES = 5; // a folder dropped by mistake is not sent at all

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
    if (!picked.length || picked.length > MOST_FILES) {
      output.replaceChildren(make("p", "error", t("Drop one file, with any side files. For many, put them in a dataset.")));
      return;
    }
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(picked[0].file);
    output.replaceChildren(make("p", "muted", t("Working…")));
    const body = new FormData();
    for (const { file } of picked) body.append("file", file);
    try {
      showAnswer(output, await call("POST", zone.dataset.predict ?? "", body, signal));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!signal.aborted) output.replaceChildren(make("p", "error", error.message));
    }
  });
}
