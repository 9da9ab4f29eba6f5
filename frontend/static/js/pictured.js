/** A figure whose points name input pictures, with the chosen point's picture beside it. */

import { find, findAll, readJson, write } from "./dom.js";
import { newestOnly } from "./newest.js";
import { overlayRuns, overlayYears, spansYears } from "./overlay.js";
import { draw } from "./plots.js";
import { LANGUAGE, t } from "./words.js";

/**
 * @typedef {import("./overlay.js").Trace} Trace
 * @typedef {{x: any, y: number, date: any, file: string, url: string}} Point
 * @typedef {{group: string | undefined, points: Point[]}} Line
 */

/** @param {string} text as figures hold it */
const unescaped = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
/** @param {any} x */
const along = (x) => (typeof x === "string" ? Date.parse(`${x.slice(0, 10)}T${x.slice(11) || "00:00"}Z`) : Number(x));

/** @param {ParentNode} root */
export function showPictured(root) {
  for (const element of findAll(root, "[data-pictured]")) new Pictured(element).redraw();
}

class Pictured {
  /** @type {import("./plots.js").Figure} */ shown = { data: [], layout: {} };
  /** @type {Line[]} */ lines = [];
  /** @type {Point | undefined} */ point;
  #listening = false;

  /** @param {HTMLElement} root */
  constructor(root) {
    /** @type {{name: string, url: string, figure: import("./plots.js").Figure}[]} */
    const sources = readJson(find(root, "script", HTMLScriptElement));
    for (const source of sources) {
      for (const trace of source.figure.data) trace.url = source.url;
    }
    this.figure = overlayRuns(sources);
    this.plot = find(root, ".plot", HTMLElement);
    this.image = find(root, "img", HTMLImageElement);
    this.caption = find(root, ".file", HTMLElement);
    this.slider = find(root, "input", HTMLInputElement);
    this.line = find(root, "[name=line]", HTMLSelectElement);
    this.years = find(root, "[name=years]", HTMLSelectElement);
    this.show = newestOnly(() => this.#show(), find(root, ".error", HTMLElement));
    for (let month = 1; month <= 12; month++) {
      const name = new Date(2000, month - 1).toLocaleString(LANGUAGE, { month: "long" });
      this.years.add(new Option(t("From {month}", { month: name }), String(month)));
    }
    this.years.closest("label")?.toggleAttribute("hidden", !spansYears(this.figure));
    this.years.onchange = () => this.redraw();
    this.slider.oninput = this.show;
    this.line.onchange = () => this.#choose([this.lines[this.line.selectedIndex]], this.point);
  }

  redraw() {
    this.shown = this.years.value ? overlayYears(this.figure, Number(this.years.value)) : this.figure;
    this.lines = linesOf(this.shown.data);
    this.line.replaceChildren(...this.lines.map(({ group = "" }) => new Option(unescaped(group))));
    this.line.hidden = this.lines.length < 2;
    const points = this.lines.flatMap((line) => line.points);
    const highest = this.lines[0].points.reduce((a, b) => (b.y > a.y ? b : a));
    this.#choose(this.lines, points.find(({ url }) => url === this.point?.url) ?? highest);
  }

  /**
   * Goes to the picture that is nearest along the x axis, and of equals, in height.
   * @param {Line[]} lines
   * @param {{x: any, y: number}} [to]
   */
  #choose(lines, { x, y } = { x: 0, y: 0 }) {
    const all = lines.flatMap((line) => line.points.map((point, index) => ({ line, index, dx: Math.abs(along(point.x) - along(x)), dy: Math.abs(point.y - y) })));
    const best = all.reduce((a, b) => ((b.dx - a.dx || b.dy - a.dy) < 0 ? b : a));
    this.line.selectedIndex = this.lines.indexOf(best.line);
    Object.assign(this.slider, { max: best.line.points.length - 1, value: best.index });
    this.show();
  }

  async #show() {
    const point = (this.point = this.lines[this.line.selectedIndex].points[this.slider.valueAsNumber]);
    const day = String(point.date).slice(0, 10);
    const color = getComputedStyle(this.plot).getPropertyValue("--accent");
    const mark = { type: "line", x0: point.x, x1: point.x, yref: "paper", y0: 0, y1: 1, line: { color, width: 1.5 } };
    const { data, layout } = this.shown;
    const clickable = { hovermode: "closest", hoverdistance: -1, uirevision: `years ${this.years.value}` };
    await draw(this.plot, { data, layout: { ...layout, ...clickable, shapes: [...(layout.shapes ?? []), mark] } });
    this.#listen();
    this.slider.ariaValueText = day;
    write(this.caption, `${day} · ${point.file}`);
    Object.assign(this.image, { src: point.url, alt: point.file });
    await this.image.decode().catch(() => Promise.reject(new Error(t("{file} could not be loaded.", { file: point.file }))));
  }

  #listen() {
    if (this.#listening) return;
    this.#listening = true;
    Reflect.get(this.plot, "on")("plotly_click", (/** @type {any} */ { points: [clicked] }) => {
      const kin = this.lines.filter(({ group }) => group === clicked.data.legendgroup);
      this.#choose(kin.length ? kin : this.lines, clicked);
    });
  }
}

/**
 * @param {Trace[]} traces
 * @returns {Line[]} one for each group of the legend that has pictures
 */
function linesOf(traces) {
  return [...new Set(traces.map((trace) => trace.legendgroup))].flatMap((group) => {
    const points = traces.filter((trace) => trace.legendgroup === group).flatMap(pointsOf);
    return points.length ? [{ group, points: points.sort((a, b) => along(a.x) - along(b.x)) }] : [];
  });
}

/**
 * @param {Trace} trace
 * @returns {Point[]}
 */
function pointsOf({ x, y, dates = x, pictures = [], url }) {
  return pictures.flatMap((/** @type {{file: string, sha256: string} | null} */ picture, /** @type {number} */ index) =>
    picture ? [{ x: x[index], y: y[index], date: dates[index], file: picture.file, url: `${url}pictures/${picture.sha256}/` }] : [],
  );
}
