/** What a model finds on the line: in words, and as marks on the B-scan. */

import { showAnswer } from "../answer.js";
import { call } from "../api.js";
import { part } from "../dom.js";

/** @typedef {import("./bscan.js").View["file_axes"]} Axes */

export class Detections {
  /** @param {string} url the radargram's */
  constructor(url) {
    this.url = url;
    /** @type {{channel: number, axes: Axes, marks: {x: (number | null)[], y: (number | null)[]}[]} | undefined} */
    this.found = undefined;
  }

  /**
   * @param {string} model
   * @param {number} channel
   * @param {import("./bscan.js").View} view whose trace spacing the model is given
   */
  async load(model, channel, view) {
    this.found = undefined;
    part("detections").replaceChildren();
    const asked = { model, channel, step_m: view.unit === "m" ? view.file_axes.step : null };
    const answer = await call("POST", `${this.url}detections/`, asked);
    this.found = { channel, axes: answer.file_axes, marks: answer.figures[0]?.data.slice(1) ?? [] };
    showAnswer(part("detections"), { ...answer, figures: [] });
  }

  /**
   * @param {Axes} now which steps and scales may have moved since the model saw the file
   * @param {number} channel
   * @returns {object[]} Plotly traces
   */
  traces(now, channel) {
    if (this.found?.channel !== channel) return [];
    const { axes, marks } = this.found;
    return marks.map((mark) => ({
      ...mark,
      x: mark.x.map((x) => (x === null ? x : now.position + ((x - axes.position) / axes.step) * now.step)),
      y: mark.y.map((y) => (y === null ? y : now.time_ns + ((y - axes.time_ns) / axes.dt_ns) * now.dt_ns)),
    }));
  }
}
