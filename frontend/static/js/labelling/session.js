/** What the labeller shows, and its talk with the server. Requests go one at a time, in order. */

import { ApiError, call } from "../api.js";
import { part } from "../dom.js";

/** @typedef {import("./grid.js").Cell} Cell */
/** @typedef {import("./timeline.js").Range & {show?: string, having?: string, min_confidence?: string}} Filter */

export const PAGE = 96;
const FILTERS = ["show", "having", "site", "first_day", "last_day", "min_confidence"];

export class Session {
  column = part("labeller").dataset.column ?? "";
  editable = Boolean(part("labeller").dataset.editable);
  /** @type {Filter} */
  filter = Object.fromEntries([...new URLSearchParams(location.search)].filter(([name]) => FILTERS.includes(name)));
  offset = Number(new URLSearchParams(location.search).get("offset")) || 0;
  count = 0;
  /** How many changes are shown that the server has not confirmed. */
  unsaved = 0;
  #base = `/api/v1/datasets/${part("labeller").dataset.id}/`;
  #turn = Promise.resolve();
  #waiting = 0;

  constructor() {
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  /**
   * Does the work after all that was asked for earlier, and says why if it is refused.
   * @param {() => Promise<unknown>} work
   * @returns {Promise<void>}
   */
  inTurn(work) {
    this.#waiting += 1;
    part("labeller").ariaBusy = "true";
    const done = this.#turn.then(work).catch((error) => {
      if (!(error instanceof ApiError)) reportError(error);
      say(error.message, true);
    });
    return (this.#turn = done.then(() => {
      part("labeller").ariaBusy = --this.#waiting ? "true" : "false";
    }));
  }

  /**
   * @param {string} path
   * @param {object} [query]
   */
  get(path, query = {}) {
    return call("GET", `${this.#base}${path}/?${this.#query(query)}`);
  }

  /**
   * @param {string} path
   * @param {object} body
   */
  async post(path, body) {
    const answer = await call("POST", `${this.#base}${path}/`, { column: this.column, ...body });
    say(answer.summary ?? "");
    return answer;
  }

  /** @returns {Promise<Cell[]>} the page at `offset`, or the last one if the list has shrunk */
  async page() {
    const place = { ...this.filter, offset: this.offset || undefined };
    const { count, results } = await this.get("labels", { ...place, limit: PAGE });
    this.count = count;
    if (this.offset && !results.length) {
      this.offset = Math.max(0, count - PAGE);
      return this.page();
    }
    history.replaceState(null, "", `?${this.#query(place)}`);
    return results;
  }

  /**
   * Whether the filter still lets a file through, now that its label has changed.
   * @param {Cell} cell
   */
  keeps({ value, suggested }) {
    const { show = "all", having } = this.filter;
    if (show === "unlabelled" || show === "suggested") return !value;
    if (show === "disputed" && (!value || value === suggested)) return false;
    return !having || value === having;
  }

  /** @param {object} values */
  #query(values) {
    const given = Object.entries({ column: this.column, ...values });
    return new URLSearchParams(given.filter(([, value]) => value !== undefined));
  }
}

/**
 * @param {string} text
 * @param {boolean} [bad]
 */
function say(text, bad = false) {
  Object.assign(part("said"), { textContent: text, className: bad ? "error" : "" });
}
