/** A dataset's drop zone: progress, Cancel, and what could not be sent. */

import { ApiError, call } from "./api.js";
import { find, make } from "./dom.js";
import { onFiles } from "./dropzone.js";
import { Progress } from "./progress.js";
import { followChanges, refresh } from "./refresh.js";
import { inLoads, send } from "./transfer.js";

/** @typedef {import("./dropzone.js").Picked} Picked */

const AT_ONCE = 4;

/** @param {HTMLElement} zone */
export function acceptUploads(zone) {
  const progress = new Progress(zone);
  const failures = find(zone, ".error", HTMLElement);
  let cancel = new AbortController();
  let turn = Promise.resolve();
  find(zone, ".progress button", HTMLElement).addEventListener("click", () => {
    cancel.abort();
    cancel = new AbortController();
  });
  addEventListener("beforeunload", (event) => progress.element.hidden || event.preventDefault());

  /**
   * @param {Picked[]} picked
   * @param {AbortSignal} signal
   */
  async function sendAll(picked, signal) {
    const total = picked.reduce((sum, { file }) => sum + file.size, 0) || 1;
    const waiting = inLoads(picked).values();
    let bytes = 0;
    let files = 0;
    /** @param {number} more */
    const count = (more) => {
      bytes += more;
      progress.show(bytes / total, `${files} of ${picked.length} files sent`);
    };
    async function lane() {
      for (const load of waiting) {
        try {
          await send(zone.dataset.upload ?? "", load, count, signal);
          files += load.length;
        } catch (error) {
          if (signal.aborted) return;
          if (!(error instanceof Error)) throw error;
          failures.append(make("li", "", `${load[0].name}${load[1] ? ` and ${load.length - 1} more` : ""}: not sent. ${error.message}`));
          if (error instanceof ApiError && error.status !== 400) return; // the next file would fare no better
        }
      }
    }
    failures.replaceChildren();
    count(0);
    await Promise.allSettled(Array.from({ length: AT_ONCE }, lane));
    if (files < picked.length) {
      const advice = `${files} of ${picked.length} files were sent. Drop the same ones again to go on from there.`;
      failures.append(make("li", "", advice));
    }
    // Small uploads are read within this wait, which spares a half-filled gallery.
    await call("GET", `/api/v1/datasets/${zone.dataset.upload}/wait/?timeout=1`).then(refresh).catch(() => {});
    progress.hide();
    followChanges();
  }

  onFiles(zone, (picked) => {
    const { signal } = cancel;
    turn = turn.then(() => sendAll(picked, signal));
  });
}
