/** A picture before and after, in one Leaflet map, so that the two cannot drift apart. */

import { find, write } from "../dom.js";
import { boundsOf, pixelMap, tilesOf } from "../tiles.js";
import { percent, t } from "../words.js";

/**
 * @typedef {import("../tiles.js").Pyramid} Pyramid
 * @typedef {"before" | "after" | "difference"} Side
 * @typedef {{picture: string, width: number, height: number}} Kernel
 */

/** @type {Side[]} from the bottom up */
const SIDES = ["before", "after", "difference"];
const FAR_PX = 1e5;
const MOST_FITTED_ZOOM = 2;

export class Comparison {
  /** @type {Partial<Record<Side, any>>} */
  layers = {};
  size = { width: 0, height: 0 };
  onSide = () => {};

  /** @param {HTMLElement} root holds restoration/comparison.html */
  constructor(root) {
    this.root = root;
    this.map = pixelMap(this.part(".stage-map"), { keyboardPanDelta: 60, fadeAnimation: false });
    this.divider = find(root, ".divider", HTMLInputElement);
    this.difference = find(root, "[name=difference]", HTMLInputElement);
    for (const [index, side] of SIDES.entries()) this.map.createPane(side).style.zIndex = 200 + index;
    this.map.on("move zoomend resize", () => this.arrange());
    this.divider.oninput = () => this.arrange();
    this.difference.onchange = () => {
      this.arrange();
      this.onSide();
    };
    this.part("[name=fit]").onclick = () => this.fit();
    this.part("[name=actual]").onclick = () => this.map.setZoom(0);
    this.arrange();
  }

  /** @param {string} selector */
  part(selector) {
    return find(this.root, selector, HTMLElement);
  }

  /** @returns {Side} what is to the right of the divider */
  get side() {
    return this.difference.checked ? "difference" : "after";
  }

  /** A pane has no size, and its origin moves with the picture. */
  arrange() {
    const share = this.divider.valueAsNumber / 100;
    const { x, y } = this.map.containerPointToLayerPoint([Math.round(share * this.map.getSize().x), 0]);
    const corners = [[x, y - FAR_PX], [x + FAR_PX, y - FAR_PX], [x + FAR_PX, y + FAR_PX], [x, y + FAR_PX]];
    const clipPath = `polygon(${corners.map(([across, down]) => `${across}px ${down}px`).join()})`;
    for (const side of SIDES.slice(1)) {
      Object.assign(this.map.getPane(side).style, { clipPath, visibility: side === this.side ? "" : "hidden" });
    }
    this.root.style.setProperty("--split", `${100 * share}%`);
    this.root.classList.toggle("magnified", 2 ** this.map.getZoom() * devicePixelRatio >= 1);
    const label = this.difference.checked ? t("Difference") : t("After");
    write(this.part(".tag.after"), this.layers[this.side] ? label : "");
    write(this.part(".zoom"), percent(2 ** this.map.getZoom()));
  }

  /** Zooming goes by factors of two, which keeps pixels square. Only a reduced fit lies between them. */
  fit() {
    const room = this.map.getSize();
    const exact = Math.log2(Math.min(room.x / this.size.width, room.y / this.size.height));
    const zoom = exact < 0 ? exact : Math.min(Math.floor(exact), MOST_FITTED_ZOOM);
    this.map.options.zoomSnap = 0;
    this.map.options.minZoom = Math.min(Math.floor(zoom), 0);
    this.map.setView(boundsOf(this.size).getCenter(), zoom, { animate: false });
    this.map.options.zoomSnap = 1;
  }

  /**
   * Starts on another picture. One of the same size keeps the view, to compare a place across them.
   * @param {string} url
   * @param {Pyramid} pyramid
   */
  open(url, pyramid) {
    const { width, height } = this.size;
    this.size = pyramid;
    this.explain([]);
    for (const side of SIDES) this.show(side, null);
    if (width !== pyramid.width || height !== pyramid.height) this.fit();
    this.showTiles("before", url, pyramid);
  }

  /**
   * @param {Side} side
   * @param {string} url
   * @param {Pyramid} pyramid
   */
  showTiles(side, url, pyramid) {
    this.show(side, tilesOf(url, pyramid, { pane: side, finer: devicePixelRatio > 1 ? 1 : 0 }));
  }

  /**
   * @param {Side} side
   * @param {any} layer in that side's pane, or null
   */
  show(side, layer) {
    layer?.addTo(this.map);
    this.layers[side]?.remove();
    this.layers[side] = layer;
    this.arrange();
  }

  /** @param {string[]} notes how to read the difference */
  explain(notes) {
    write(this.part(".reading"), notes.join(" "));
  }

  /** @param {Kernel | null} kernel */
  showKernel(kernel) {
    this.part(".kernel").hidden = !kernel;
    if (!kernel) return;
    find(this.root, ".kernel img", HTMLImageElement).src = kernel.picture;
    write(this.part(".kernel figcaption"), t("Kernel, {width} × {height}", { width: kernel.width, height: kernel.height }));
  }
}
