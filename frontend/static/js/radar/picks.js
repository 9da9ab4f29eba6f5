/** A line's picks: in a table, and as marks on the B-scan. */

import { call } from "../api.js";
import { smallButton } from "../controls.js";
import { make } from "../dom.js";
import { fixed, t } from "../words.js";
import { unitName } from "./bscan.js";

/**
 * @typedef {object} Pick
 * @property {string} id
 * @property {number} position
 * @property {string} unit
 * @property {number | null} time_ns
 * @property {number} channel
 * @property {number} trace
 * @property {number} sample
 * @property {string} note
 * @property {number | null} depth_m
 * @property {number | null} velocity_m_per_ns
 * @property {number | null} latitude
 * @property {number | null} longitude
 * @typedef {{position: number, time_ns: number, curve_positions: number[], curve_times_ns: number[]}} Fit
 */

const PICKS = "/api/v1/picks/";
const MARK = "#e69f00";

export class Picks {
  /**
   * @param {string} item
   * @param {HTMLElement} body the table's, marked `data-editable` for an editor
   * @param {() => void} changed
   */
  constructor(item, body, changed) {
    this.item = item;
    this.body = body;
    this.changed = changed;
    /** @type {Pick[]} */
    this.picks = [];
    /** @type {Fit | undefined} */
    this.fit = undefined;
  }

  async load() {
    const picks = [];
    for (let next = `${PICKS}?item=${this.item}&page_size=1000`; next; ) {
      const answer = await call("GET", next);
      picks.push(...answer.results);
      next = answer.next;
    }
    this.picks = picks;
    this.body.replaceChildren(...picks.map((pick) => this.row(pick)));
    this.changed();
  }

  /**
   * Saves the cursor's place; with its depth, if a hyperbola was just fitted there.
   * @param {object} line
   * @param {{position: number | null, time_ns: number | null}} cursor
   * @param {HTMLInputElement} note
   */
  async add(line, cursor, note) {
    if (cursor.position === null || cursor.time_ns === null) throw new Error(t("Click the radargram first, or type a position and a time."));
    const fit = this.fit?.position === cursor.position && this.fit.time_ns === cursor.time_ns;
    await call("POST", PICKS, { item: this.item, line, ...cursor, fit, note: note.value });
    note.value = "";
    await this.load();
  }

  /**
   * @param {Pick} pick
   * @returns {HTMLElement}
   */
  row(pick) {
    const row = make("tr", "");
    /** @type {(value: number | null, digits: number) => string} */
    const shown = (value, digits) => (value === null ? "" : fixed(value, digits));
    const position = `${fixed(pick.position, 3)} ${unitName(pick.unit)}`;
    const numbers = [position, shown(pick.time_ns, 2), shown(pick.depth_m, 3), shown(pick.velocity_m_per_ns, 4)];
    // With decimal points in every language, as maps and receivers take them.
    const place = pick.latitude === null ? "" : `${pick.latitude.toFixed(7)}, ${pick.longitude?.toFixed(7)}`;
    const last = make("td", "number");
    if ("editable" in this.body.dataset) {
      last.append(smallButton("×", t("Remove the pick at {position}", { position }), () => call("DELETE", `${PICKS}${pick.id}/`).finally(() => this.load())));
    }
    row.append(...numbers.map((text) => make("td", "number", text)), make("td", "whole", place), make("td", "", pick.note), last);
    return row;
  }

  /**
   * @param {import("./bscan.js").View["file_axes"]} axes
   * @param {number} channel
   * @returns {object[]} Plotly traces
   */
  traces(axes, channel) {
    const picks = this.picks.filter((pick) => pick.channel === channel);
    const x = picks.map((pick) => axes.position + pick.trace * axes.step);
    const y = picks.map((pick) => axes.time_ns + pick.sample * axes.dt_ns);
    const curve = { x: this.fit?.curve_positions ?? [], y: this.fit?.curve_times_ns ?? [] };
    return [
      { ...curve, mode: "lines", line: { color: MARK, width: 2 }, hoverinfo: "skip" },
      { x, y, mode: "markers", marker: { color: MARK, size: 9, line: { color: "black", width: 1 } }, hoverinfo: "skip" },
    ];
  }
}
