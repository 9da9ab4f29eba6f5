/** Calls to the REST API. */

import { find } from "./dom.js";
import { t } from "./words.js";

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 when the server was not reached
   * @param {Record<string, string>} [fields]
   */
  constructor(message, status, fields = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/**
 * @param {string} method
 * @param {string} url
 * @param {object} [body] a Blob or FormData goes as it is, anything else as JSON
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>} the decoded answer
 */
export async function call(method, url, body, signal) {
  const token = find(document, "meta[name=csrf-token]", HTMLMetaElement).content;
  const headers = new Headers({ "X-CSRFToken": token });
  const raw = body instanceof Blob || body instanceof FormData;
  if (!(body instanceof FormData)) {
    headers.set("Content-Type", raw ? "application/octet-stream" : "application/json");
  }
  const sent = { method, headers, signal, body: raw ? body : JSON.stringify(body) };
  const response = await fetch(url, sent).catch(() => {
    throw new ApiError(t("The server cannot be reached."), 0);
  });
  const pause = response.status === 429 && Number(response.headers.get("Retry-After"));
  if (pause) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * pause));
    return call(method, url, body, signal);
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401) answer.detail = t("You are signed out. Load the page again to sign in.");
  const message = answer.detail ?? t("The server failed ({status}). Its log says why.", { status: response.status });
  throw new ApiError(message, response.status, answer.fields);
}
