/** Sends files to a dataset in parts, and goes on where it was after a break. */

import { ApiError, call } from "./api.js";
import { find, make, pause } from "./dom.js";
import { onFiles } from "./dropzone.js";
import { Progress } from "./progress.js";
import { followChanges, refresh } from "./refresh.js";

/** @typedef {import("./dropzone.js").Picked} Picked */

const AT_ONCE = 4;
const TRIES = 10;
const UPLOADS = "/api/v1/uploads/";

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
    const waiting = picked.values();
    let bytes = 0;
    let files = 0;
    /** @param {number} more */
    const count = (more) => {
      bytes += more;
      progress.show(bytes / total, `${files} of ${picked.length} files sent`);
    };
    async function lane() {
      for (const one of waiting) {
        try {
          await send(zone.dataset.upload ?? "", one, count, signal);
          files += 1;
        } catch (error) {
          if (signal.aborted) return;
          if (!(error instanceof ApiError)) throw error;
          failures.append(make("li", "", `${one.name} was not sent. ${error.message}`));
          if (error.status !== 400) return; // the next file would fare no better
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

/**
 * @param {string} dataset
 * @param {Picked} picked
 * @param {(bytes: number) => void} count is told of bytes as the server confirms them
 * @param {AbortSignal} signal
 */
async function send(dataset, { name, file }, count, signal) {
  const announcement = { dataset, name, size: file.size, tag: String(file.lastModified) };
  let confirmed = 0;
  for (let tries = 1; ; tries++) {
    try {
      let upload = await call("POST", UPLOADS, announcement, signal);
      for (;;) {
        if (upload.received > confirmed) tries = 1;
        count(upload.received - confirmed);
        confirmed = upload.received;
        if (upload.state !== "receiving") return;
        const part = file.slice(confirmed, confirmed + upload.part_size);
        upload = await call("POST", `${UPLOADS}${upload.id}/parts/?offset=${confirmed}`, part, signal);
      }
    } catch (error) {
      const passing = error instanceof ApiError && [0, 409, 500, 502, 503, 504].includes(error.status);
      if (!passing || signal.aborted || tries === TRIES) throw error;
      await pause(500 * tries);
    }
  }
}
