/** A lane of days for each site, coloured by label. Dragging along one chooses a range. */

import { make } from "../dom.js";
import { t } from "../words.js";

/**
 * @typedef {[day: string, value: string, offered: boolean, files: number]} Share
 * @typedef {{site: string, days: Share[]}} Lane
 * @typedef {{site?: string, first_day?: string, last_day?: string}} Range
 */

const DAY_MS = 86_400_000;
const SVG = "http://www.w3.org/2000/svg";
const TICK_PX = 90;
// A photo's bar reaches this far towards the next one, so that a weekly series reads as a band.
const BAR_DAYS = 7;

/** @param {string} day */
const numberOf = (day) => Date.parse(day) / DAY_MS;
/** @param {number} number */
const dayOf = (number) => new Date(number * DAY_MS).toISOString().slice(0, 10);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @returns {SVGElement}
 */
function shape(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

export class Timeline {
  #first = 0;
  #days = 1;
  /** @type {{site?: string, window: SVGElement}[]} */
  #windows = [];
  #dragging = false;

  /**
   * @param {HTMLElement} box
   * @param {(range: Range) => void} chosen
   */
  constructor(box, chosen) {
    this.box = box;
    this.chosen = chosen;
    addEventListener("resize", () => box.querySelector(".axis")?.replaceWith(this.#axis()));
  }

  /**
   * @param {Lane[]} lanes
   * @param {(value: string) => string} colourOf
   * @param {Range} range
   */
  draw(lanes, colourOf, range) {
    if (this.#dragging || !lanes.length) return;
    const every = lanes.flatMap(({ days }) => days).sort(([a], [b]) => Number(a > b) - Number(a < b));
    this.#first = numberOf(every[0][0]);
    this.#days = numberOf(every[every.length - 1][0]) - this.#first + 1;
    this.#windows = [];
    const several = lanes.length > 1;
    const rows = [{ site: undefined, days: every }, ...(several ? lanes : [])].map(({ site, days }) => {
      const name = site === undefined ? (several ? t("All sites") : lanes[0].site || t("All files")) : site || t("No site");
      const svg = shape("svg", { viewBox: `0 0 ${this.#days} 1`, preserveAspectRatio: "none", role: "img", "aria-label": t("Labels by day: {name}", { name }) });
      const window = shape("rect", { class: "window", height: 1 });
      svg.append(...this.#bars(days, colourOf), window);
      this.#windows.push({ site, window });
      this.#follow(svg, site);
      const row = make("div", "lane");
      row.append(Object.assign(make("span", "", name), { title: name }), svg);
      return row;
    });
    this.box.replaceChildren(...rows, this.#axis());
    this.mark(range);
  }

  /** @param {Range} range */
  mark({ site, first_day: first, last_day: last }) {
    const start = first ? numberOf(first) - this.#first : 0;
    const end = last ? numberOf(last) - this.#first + 1 : this.#days;
    for (const lane of this.#windows) {
      const shown = lane.site === site && (first || last || site !== undefined);
      lane.window.setAttribute("x", String(start));
      lane.window.setAttribute("width", String(shown ? Math.max(0, end - start) : 0));
    }
  }

  /**
   * One path for each class. A day with several labels is split by their shares.
   * @param {Share[]} shares in the order of their days
   * @param {(value: string) => string} colourOf
   * @returns {SVGElement[]}
   */
  #bars(shares, colourOf) {
    /** @type {Map<number, Map<string, number>>} */
    const days = new Map();
    for (const [day, value, offered, files] of shares) {
      const [x, key] = [numberOf(day) - this.#first, `${Number(offered)}${value}`];
      const counts = days.get(x) ?? new Map();
      days.set(x, counts.set(key, (counts.get(key) ?? 0) + files));
    }
    /** @type {Map<string, string>} */
    const paths = new Map();
    [...days].forEach(([x, counts], index, all) => {
      const width = Math.max(Math.min((all[index + 1]?.[0] ?? x + 1) - x, BAR_DAYS), this.#days / 1000);
      const total = [...counts.values()].reduce((sum, files) => sum + files);
      let y = 0;
      for (const [key, files] of [...counts].sort()) {
        paths.set(key, `${paths.get(key) ?? ""}M${x} ${y}h${width}v${files / total}H${x}z`);
        y += files / total;
      }
    });
    return [...paths].map(([key, d]) => {
      const fill = key.length > 1 ? colourOf(key.slice(1)) : "color-mix(in srgb, var(--edge) 45%, var(--card))";
      return shape("path", { d, style: `fill: ${fill}`, class: key[0] === "1" ? "offered" : "" });
    });
  }

  #axis() {
    const ticks = make("div", "");
    const count = Math.max(2, Math.floor((0.75 * this.box.clientWidth) / TICK_PX));
    const step = Math.ceil(this.#days / count);
    for (let x = 0; x + step / 2 < this.#days; x += step) {
      const tick = make("span", "", dayOf(this.#first + x));
      tick.style.left = `${(100 * x) / this.#days}%`;
      ticks.append(tick);
    }
    const row = make("div", "lane axis");
    row.append(make("span", ""), ticks);
    return row;
  }

  /**
   * @param {SVGElement} svg
   * @param {string} [site]
   */
  #follow(svg, site) {
    let from = 0;
    /** @param {PointerEvent} event */
    const dayAt = (event) => {
      const { left, width } = svg.getBoundingClientRect();
      const x = Math.floor(((event.clientX - left) / width) * this.#days);
      return this.#first + Math.max(0, Math.min(x, this.#days - 1));
    };
    /** @param {PointerEvent} event */
    const rangeAt = (event) => {
      const to = dayAt(event);
      return { site, first_day: dayOf(Math.min(from, to)), last_day: dayOf(Math.max(from, to)) };
    };
    svg.onpointerdown = (event) => {
      if (event.button) return;
      [from, this.#dragging] = [dayAt(event), true];
      svg.setPointerCapture(event.pointerId);
    };
    svg.onpointermove = (event) => {
      svg.parentElement?.setAttribute("title", dayOf(dayAt(event)));
      if (this.#dragging) this.mark(rangeAt(event));
    };
    svg.onpointerup = (event) => this.#dragging && this.chosen(rangeAt(event));
    svg.onlostpointercapture = () => (this.#dragging = false);
  }
}
