/** A dataset's drop zone: progress, Cancel, and what could not be sent. */

import { ApiError, call } from "./api.js";
import { find, make } from "./dom.js";
import { onFiles } from "./dropzone.js";
import { Progress } from "./progress.js";
import { followChanges, refresh } from "./refresh.js";
import { inLoads, send } from "./transfer.js";
import { t } from "./words.js";

/** @typedef {import("./dropzone.js").Picked} Picked */

const AT_ONCE = 4;

/** @param {HTMLElement} zone names its dataset in `data-upload` */
export function acceptUploads(zone) {
  uploadTo(zone, async () => zone.dataset.upload ?? "");
}

/**
 * @param {HTMLElement} zone
 * @param {(picked: Picked[]) => Promise<string>} datasetFor gives the id of the dataset
 * @param {(dataset: string) => Promise<string>} [pageAfter] where to go once all are sent
 */
export function uploadTo(zone, datasetFor, pageAfter) {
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
    const dataset = await datasetFor(picked);
    const total = picked.reduce((sum, { file }) => sum + file.size, 0) || 1;
    const waiting = inLoads(picked).values();
    let bytes = 0;
    let files = 0;
    /** @param {number} more */
    const count = (more) => {
      bytes += more;
      progress.show(bytes / total, t("{sent} of {count} files sent", { sent: files, count: picked.length }));
    };
    async function lane() {
      for (const load of waiting) {
        try {
          await send(dataset, load, count, signal);
          files += load.length;
        } catch (error) {
          if (signal.aborted) return;
          if (!(error instanceof Error)) throw error;
          const names = { name: load[0].name, count: load.length - 1 };
          const what = load[1] ? t("{name} and {count} more: not sent.", names) : t("{name}: not sent.", names);
          failures.append(make("li", "", `${what} ${error.message}`));
          if (error instanceof ApiError && error.status !== 400) return; // the next file would fare no better
        }
      }
    }
    failures.replaceChildren();
    count(0);
    await Promise.allSettled(Array.from({ length: AT_ONCE }, lane));
    if (files < picked.length) {
      const advice = t("{sent} of {count} files were sent. Drop the same ones again to go on from there.", { sent: files, count: picked.length });
      failures.append(make("li", "", advice));
    } else if (pageAfter) {
      const page = await pageAfter(dataset);
      progress.hide();
      return location.assign(page);
    }
    // Small uploads are read within this wait, which spares a half-filled gallery.
    await call("GET", `/api/v1/datasets/${dataset}/wait/?timeout=1`).then(refresh).catch(() => {});
    progress.hide();
    followChanges();
  }

  onFiles(zone, (picked) => {
    const { signal } = cancel;
    if (!picked.length) return;
    turn = turn.then(() => sendAll(picked, signal)).catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      progress.hide();
      failures.replaceChildren(make("li", "", error.message));
    });
  });
}
