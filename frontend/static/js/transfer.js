/** Gets files to the server: small ones many to a request, large ones in resumable parts. */

import { ApiError, call } from "./api.js";
import { pause } from "./dom.js";

/** @typedef {import("./dropzone.js").Picked} Picked */

const SMALL_BYTES = 200_000;
const SMALL_AT_ONCE = 100;
const SAMPLE_BYTES = 32_768;
const TRIES = 10;
const PASSING = [0, 409, 500, 502, 503, 504];
const UPLOADS = "/api/v1/uploads/";

/**
 * @param {Picked[]} picked
 * @returns {Picked[][]} what goes together
 */
export function inLoads(picked) {
  const small = picked.filter(({ file }) => file.size < SMALL_BYTES);
  const loads = picked.filter(({ file }) => file.size >= SMALL_BYTES).map((one) => [one]);
  while (small.length) loads.push(small.splice(0, SMALL_AT_ONCE));
  return loads;
}

/**
 * Sends one load, and tries again after a break.
 * @param {string} dataset
 * @param {Picked[]} load
 * @param {(bytes: number) => void} count is told of bytes as the server confirms them
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export async function send(dataset, load, count, signal) {
  const [{ name, file }] = load;
  await withRetries(
    (reached) =>
      file.size < SMALL_BYTES
        ? sendTogether(dataset, load, reached, signal)
        : sendInParts(UPLOADS, { dataset, name }, file, reached, signal),
    count,
    signal,
  );
}

/**
 * @param {(reached: (bytes: number) => void) => Promise<any>} attempt says how far it has come
 * @param {(bytes: number) => void} count
 * @param {AbortSignal} signal
 * @returns {Promise<any>} what the attempt gives
 */
export async function withRetries(attempt, count, signal) {
  let confirmed = 0;
  let tries = 0;
  /** @param {number} bytes in all so far */
  const reached = (bytes) => {
    if (bytes > confirmed) tries = 0;
    count(bytes - confirmed);
    confirmed = bytes;
  };
  for (;;) {
    try {
      return await attempt(reached);
    } catch (error) {
      const passing = error instanceof ApiError && PASSING.includes(error.status);
      if (!passing || signal.aborted || ++tries === TRIES) throw error;
      await pause(500 * tries);
    }
  }
}

/** @type {typeof send} */
async function sendTogether(dataset, load, reached, signal) {
  const body = new FormData();
  for (const { name, file } of load) {
    body.append("name", name);
    body.append("file", file, "file");
  }
  await call("POST", `/api/v1/datasets/${dataset}/files/?timeout=0`, body, signal);
  reached(load.reduce((sum, { file }) => sum + file.size, 0));
}

/**
 * @param {string} url of uploads, or of imports
 * @param {object} facts what announces the file, besides its size and tag
 * @param {File} file
 * @param {(bytes: number) => void} reached
 * @param {AbortSignal} signal
 * @returns {Promise<any>} the upload, once it has arrived
 */
export async function sendInParts(url, facts, file, reached, signal) {
  const announcement = { ...facts, size: file.size, tag: await tagOf(file) };
  let upload = await call("POST", url, announcement, signal);
  for (;;) {
    const { id, received, part_size: size } = upload;
    reached(received);
    if (received === file.size) return upload;
    const part = file.slice(received, received + size);
    upload = await call("POST", `${url}${id}/parts/?offset=${received}`, part, signal);
  }
}

/**
 * Uncompressed frames out of one archive share their size and time, so sample the bytes too.
 * The checksum is FNV-1a, since a page served over plain HTTP has no crypto.subtle.
 * @param {File} file
 * @returns {Promise<string>}
 */
async function tagOf(file) {
  const starts = [0, 0.25, 0.5, 0.75, 1].map((at) => Math.floor(at * (file.size - SAMPLE_BYTES)));
  const samples = new Blob(starts.map((start) => file.slice(start, start + SAMPLE_BYTES)));
  const bytes = new Uint8Array(await samples.arrayBuffer());
  const sum = bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 16777619), 2166136261);
  return `${file.lastModified}-${sum >>> 0}`;
}
