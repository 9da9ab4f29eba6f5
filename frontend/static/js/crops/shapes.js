/** The region on the photo: its mask, its polygons with their handles, and the one being drawn. */

import { part } from "../dom.js";
import { Outlines } from "../maps/outlines.js";
import { same } from "../maps/view.js";
import { boundsOf, L } from "../tiles.js";
import { t } from "../words.js";
import { showEntries } from "./entries.js";
import { share, stretches } from "./regions.js";

/**
 * @typedef {import("./regions.js").Region} Region
 * @typedef {import("./regions.js").Place} Place
 */

const MASK_PX = 1600;

export class Shapes {
  chosen = -1;
  size = { width: 1, height: 1 };
  /** @type {Region | undefined} */ region;
  /** @type {Place[] | null} the corners of the polygon being drawn, in pixels */ draft = null;
  #shownMask = "";

  /**
   * @param {import("../maps/view.js").View} view
   * @param {boolean} editable
   * @param {(edit: (region: Region) => unknown) => void} edit changes the shown photo's region, or makes it
   */
  constructor(view, editable, edit) {
    this.view = view;
    this.editable = editable;
    this.edit = edit;
    this.masks = L.layerGroup().addTo(view.map);
    this.outlines = new Outlines(this, view);
    view.onPlace = (/** @type {Place} */ place, /** @type {boolean} */ free) => this.#place(place, free);
    view.onRelease = () => this.show();
    addEventListener("beforeunload", (event) => this.draft?.length && event.preventDefault());
    part("draw").onclick = () => {
      [this.chosen, this.draft] = [-1, []];
      this.show();
      view.element.focus();
    };
    part("finish").onclick = () => this.#finish();
    part("give-up").onclick = () => this.choose(-1);
  }

  /** The polygons as `Outlines` takes them, in pixels. */
  get sheet() {
    const { width, height } = this.size;
    /** @type {(corner: Place) => Place} */
    const inPixels = ([x, y]) => [x * width, y * height];
    const polygons = this.region?.polygons ?? [];
    return { parcels: polygons.map((polygon, index) => ({ name: t("Polygon {number}", { number: index + 1 }), rings: [polygon.map(inPixels)], attributes: {} })) };
  }

  /** @param {(sheet: Shapes["sheet"]) => unknown} edit */
  change(edit) {
    const { sheet, size } = this;
    edit(sheet);
    /** @type {(corner: Place) => Place} */
    const inShares = ([x, y]) => [share(x / size.width), share(y / size.height)];
    this.edit((region) => (region.polygons = sheet.parcels.map(({ rings }) => rings[0].map(inShares))));
  }

  /** @param {number} index of a polygon, or -1. It ends any drawing. */
  choose(index) {
    [this.chosen, this.draft] = [index, null];
    this.show();
  }

  /** The last corner while drawing, or else a polygon. */
  remove(index = this.chosen) {
    if (this.draft) {
      this.draft.pop();
      this.show();
    } else if (index >= 0) {
      this.chosen = -1;
      this.edit((region) => region.polygons.splice(index, 1));
    }
  }

  show() {
    const { draft, region } = this;
    if (!this.view.held) this.outlines.draw(this.chosen, draft, draft ? null : (index) => this.choose(index));
    this.#showMask();
    part("tools").hidden = Boolean(draft);
    part("drawing").hidden = !draft;
    part("finish").toggleAttribute("disabled", (draft?.length ?? 0) < 3);
    /** @type {import("./entries.js").Entry[]} */
    const entries = this.sheet.parcels.map(({ name }, index) => ({
      name,
      current: index === this.chosen,
      choose: () => {
        this.choose(index);
        this.outlines.handles[0]?.focus({ preventScroll: true });
      },
      remove: () => this.remove(index),
    }));
    if (region?.mask) entries.unshift({ name: t("Imported mask"), choose: () => this.choose(-1), remove: () => this.edit((one) => (one.mask = null)) });
    showEntries(part("shapes"), draft ? [] : entries);
  }

  #showMask() {
    const mask = this.region?.mask;
    const wanted = JSON.stringify([mask, this.size]);
    if (wanted === this.#shownMask) return;
    this.#shownMask = wanted;
    this.masks.clearLayers();
    if (!mask) return;
    const scale = Math.min(1, MASK_PX / Math.max(mask.width, mask.height));
    const [width, height] = [mask.width, mask.height].map((side) => Math.ceil(side * scale));
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d");
    if (!pen) return;
    pen.fillStyle = "#ffe14d";
    for (const [row, column, length] of stretches(mask)) pen.fillRect(column * scale, Math.floor(row * scale), length * scale, 1);
    L.imageOverlay(canvas.toDataURL(), boundsOf(this.size), { className: "mask" }).addTo(this.masks);
  }

  /**
   * @param {Place} near
   * @param {boolean} free
   */
  #place(near, free) {
    const { draft } = this;
    if (!draft) return this.choose(-1);
    const ends = [...draft.slice(0, 1), ...draft.slice(-1)];
    const corner = this.view.snap(near, free ? [] : ends);
    if (ends.some((end) => same(end, corner))) return this.#finish();
    draft.push(corner);
    this.show();
  }

  #finish() {
    const { draft: ring } = this;
    if (!ring || ring.length < 3) return;
    [this.chosen, this.draft] = [this.sheet.parcels.length, null];
    this.change(({ parcels }) => parcels.push({ name: "", rings: [ring], attributes: {} }));
    this.view.element.focus({ preventScroll: true });
  }
}
