/** Control points: on the scan, in the table and in the form. */

import { call } from "../api.js";
import { find, part } from "../dom.js";
import { newestOnly } from "../newest.js";
import { L } from "../tiles.js";
import { fixed, t, tn } from "../words.js";
import { fixedOrBlank, inFull, readNumber } from "./numbers.js";
import { input, showRows, showValue } from "./panel.js";
import { nextName } from "./store.js";
import { same, toLeaflet } from "./view.js";

/**
 * @typedef {import("./store.js").Place} Place
 * @typedef {import("./store.js").Point} Point
 * @typedef {{name: string, length: number, held_out: number | null, blunder: boolean, arrow: Place}} Residual
 */

const KNOWN_CROSSES = 3;
const LONGEST_ARROW_PX = 36;
const ROUNDING_PX = 0.01;
const NUMBERS = /** @type {const} */ (["easting", "northing", "x", "y"]);
const FIELDS = /** @type {const} */ (["name", ...NUMBERS]);

/** @param {Point} point */
const isKnown = (point) => point.easting !== null && point.northing !== null;

/**
 * @param {{x: number, y: number}} point
 * @returns {Place}
 */
const placeOf = ({ x, y }) => [x, y];

export class Points {
  chosen = -1;
  active = true;
  interpolates = false;
  #filledFrom = "";
  /** @type {Map<string, Residual>} */ residuals = new Map();

  /**
   * @param {import("./store.js").Store} store
   * @param {import("./view.js").View} view
   */
  constructor(store, view) {
    this.store = store;
    this.view = view;
    this.marks = L.layerGroup().addTo(view.map);
    this.arrows = L.layerGroup().addTo(view.map);
    this.form = find(document, "#point", HTMLFormElement);
    this.fill = newestOnly(() => this.#fill(), part("fill-fault"));
    store.listeners.push(() => this.#forgetFault());
    view.map.on("zoomend", () => this.#drawArrows());
    this.form.oninput = (event) => event.target instanceof HTMLInputElement && event.target.setCustomValidity("");
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#apply()) this.#moveOn();
      else this.form.reportValidity();
    };
    this.form.onchange = () => this.#apply() || this.form.reportValidity();
    part("delete-point").onclick = () => this.remove();
  }

  /** @returns {Point | undefined} */
  get point() {
    return this.store.sheet.points[this.chosen];
  }

  /**
   * @param {Place} near
   * @param {boolean} free
   */
  place(near, free) {
    const { points, crosses } = this.store.sheet;
    const [x, y] = this.view.snap(near, free ? [] : [...points, ...crosses].map(placeOf));
    const there = points.findIndex((point) => same(placeOf(point), [x, y]));
    if (there < 0) {
      const point = { name: nextName(points), x, y, easting: null, northing: null, enabled: true, filled: false };
      this.store.change((sheet) => sheet.points.push(point));
    }
    this.#choose(there < 0 ? points.length - 1 : there, true);
  }

  remove() {
    const index = this.chosen;
    this.chosen = -1;
    if (index >= 0) this.store.change((sheet) => sheet.points.splice(index, 1));
  }

  cancel() {
    this.#choose(-1);
  }

  swapAxes() {
    this.store.change(({ points }) => points.forEach((p) => ([p.easting, p.northing] = [p.northing, p.easting])));
    this.fillIfDue();
  }

  async findCrosses() {
    const { crosses } = await call("POST", `${this.store.url}crosses/`);
    this.store.change((sheet) => (sheet.crosses = crosses));
    this.fillIfDue();
  }

  /** @param {string} file the id of a point file */
  async take(file) {
    const { points, crs, notes } = await call("POST", `${this.store.url}import/`, { file });
    this.chosen = -1;
    this.store.change((sheet) => Object.assign(sheet, { points, crs: crs || sheet.crs }));
    part("imported").textContent = [tn("Took {count} point.", "Took {count} points.", points.length), ...notes].join(" ");
  }

  fillIfDue() {
    const { points, crosses } = this.store.sheet;
    const typed = points.filter((point) => point.enabled && isKnown(point));
    const due = crosses.length && typed.length >= KNOWN_CROSSES && !points.some((point) => point.filled);
    if (due) this.fill();
  }

  show() {
    if (!this.view.held) this.#draw();
    this.#showStep();
    this.#showForm();
    const rows = this.store.sheet.points.map((point, index) => {
      const residual = this.residuals.get(point.name);
      const state = !point.enabled ? t("not used") : residual?.blunder ? t("blunder") : "";
      const choose = () => {
        this.#choose(index);
        this.view.reveal(placeOf(point));
      };
      const coordinates = [point.easting, point.northing].map((value) => (value === null ? "?" : inFull(value)));
      const cells = [...coordinates, fixedOrBlank(residual?.length, 3), fixedOrBlank(residual?.held_out, 3)];
      return { name: state ? `${point.name} (${state})` : point.name, cells, className: this.#look(point), choose };
    });
    showRows("points", rows);
  }

  /** Why filling in failed no longer holds once the points are others. */
  #forgetFault() {
    if (this.#filledFrom !== JSON.stringify(this.store.sheet.points)) part("fill-fault").textContent = "";
  }

  async #fill() {
    const asked = (this.#filledFrom = JSON.stringify(this.store.sheet.points));
    const { points } = await call("POST", `${this.store.url}fill/`, { sheet: this.store.sheet });
    if (asked !== JSON.stringify(this.store.sheet.points)) return this.fillIfDue();
    this.chosen = -1;
    this.store.change((sheet) => (sheet.points = points));
  }

  /**
   * @param {number} index
   * @param {boolean} [toType]
   */
  #choose(index, toType) {
    this.chosen = index;
    this.store.show();
    if (toType && this.point && !isKnown(this.point)) input("point-easting").focus();
  }

  /** @param {Partial<Point>} changes A corrected point is the user's own, so filling in leaves it. */
  #edit(changes) {
    const { point } = this;
    const corrected = FIELDS.some((key) => key in changes && changes[key] !== point?.[key]);
    this.store.change(() => point && Object.assign(point, changes, { filled: point.filled && !corrected }));
  }

  /** @returns {boolean} whether the form's values could be taken */
  #apply() {
    const [easting, northing, x, y] = NUMBERS.map((key) => readNumber(input(`point-${key}`)));
    const name = input("point-name").value.trim();
    const { point } = this;
    const taken = this.store.sheet.points.some((other) => other !== point && other.name === name);
    input("point-name").setCustomValidity(taken || !name ? t("Give it a name that no other point has.") : "");
    if (!this.form.checkValidity() || !point || x === null || y === null) return false;
    this.#edit({ name, x, y, easting, northing, enabled: input("point-enabled").checked });
    this.fillIfDue();
    return true;
  }

  #moveOn() {
    const waiting = this.store.sheet.points.findIndex((other) => !isKnown(other));
    if (waiting >= 0) this.#choose(waiting, true);
    else this.view.element.focus({ preventScroll: true });
  }

  /** @param {Point} point */
  #look(point) {
    const looks = {
      picked: point === this.point,
      off: !point.enabled,
      waiting: !isKnown(point),
      filled: point.filled,
      blunder: point.enabled && this.residuals.get(point.name)?.blunder,
    };
    return Object.entries(looks).flatMap(([look, has]) => (has ? [look] : [])).join(" ");
  }

  #showStep() {
    const { points, crosses } = this.store.sheet;
    const [known, filled] = [points.filter(isKnown).length, points.filter((point) => point.filled).length];
    const steps = [
      [filled, t("{filled} crosses were filled in from the {typed} that were set by hand.", { filled, typed: known - filled })],
      [crosses.length && known < KNOWN_CROSSES, t("{found} crosses found. Click three that are far apart and not in a line, and type their coordinates: {known} of 3 done.", { found: crosses.length, known })],
      [known, tn("{count} point has coordinates. Click the sheet to add another.", "{count} points have coordinates. Click the sheet to add another.", known)],
      [true, t("Find the grid's crosses first. On a sheet without a grid, click places whose coordinates you know.")],
    ];
    part("step").textContent = String(steps.find(([applies]) => applies)?.[1]);
    part("find").classList.toggle("primary", !crosses.length && !known);
    part("refill").textContent = filled ? t("Fill in again") : t("Fill in the rest");
    part("refill").hidden = !crosses.length || known < KNOWN_CROSSES;
  }

  #showForm() {
    const { point } = this;
    this.form.hidden = !point;
    if (!point) return;
    for (const key of FIELDS) showValue(input(`point-${key}`), point[key], point.name);
    input("point-enabled").checked = point.enabled;
  }

  #draw() {
    this.marks.clearLayers();
    this.#drawArrows();
    if (!this.active) return;
    const { points, crosses } = this.store.sheet;
    const targets = () => crosses.map(placeOf);
    const taken = new Set(points.map((point) => String(placeOf(point))));
    for (const cross of targets().filter((place) => !taken.has(String(place)))) {
      this.marks.addLayer(L.circleMarker(toLeaflet(cross), { radius: 9, className: "cross", interactive: false }));
    }
    points.forEach((point, index) => {
      /** @param {Place} place */
      const dropped = ([x, y]) => {
        this.chosen = index;
        this.#edit({ x, y });
      };
      const look = { className: `point ${this.#look(point)}`, label: point.name };
      const acts = { clicked: () => this.#choose(index, true), dropped: this.store.editable && dropped };
      this.marks.addLayer(this.view.handle(placeOf(point), { ...look, ...acts, targets }));
    });
  }

  /** The longest is as long on the screen at any zoom. None is drawn for rounding errors. */
  #drawArrows() {
    this.arrows.clearLayers();
    const shown = this.active ? this.store.sheet.points.filter((point) => point.enabled) : [];
    const arrows = shown.map((point) => this.residuals.get(point.name)?.arrow ?? [0, 0]);
    const longest = Math.max(0, ...arrows.map((arrow) => Math.hypot(...arrow)));
    const scale = LONGEST_ARROW_PX / 2 ** this.view.map.getZoom() / longest;
    const meaning = this.interpolates ? t("The fit passes through every point, so arrows show each one's error when it is left out.") : t("Arrows point to where the fit puts each coordinate.");
    const legend = `${meaning} ${t("The longest is {length} px of the scan.", { length: fixed(longest, 2) })}`;
    part("arrow-scale").textContent = longest < ROUNDING_PX ? "" : legend;
    if (longest < ROUNDING_PX) return;
    shown.forEach((point, index) => {
      const [dx, dy] = arrows[index].map((side) => side * scale);
      /** @type {(along: number, across: number) => number[]} */
      const at = (along, across) => toLeaflet([point.x + along * dx - across * dy, point.y + along * dy + across * dx]);
      const strokes = [[at(0, 0), at(1, 0)], [at(0.8, 0.1), at(1, 0), at(0.8, -0.1)]];
      if (dx || dy) this.arrows.addLayer(L.polyline(strokes, { className: `arrow ${this.#look(point)}`, interactive: false, smoothFactor: 0 }));
    });
  }
}
