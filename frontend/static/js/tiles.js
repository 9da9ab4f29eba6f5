/** A large picture in Leaflet. Zoom 0 is one pixel to a pixel, and a position is [y, x] with y down. */

import { t } from "./words.js";

/** @typedef {{width: number, height: number, levels: number, tile: number, notes: string[]}} Pyramid */

/** @type {any} Leaflet, which the page loads as a classic script */
export const L = Reflect.get(window, "L");

const ZOOMS = { minZoom: -10, maxZoom: 4 };

/**
 * @param {HTMLElement} element
 * @param {object} manner options of Leaflet's map
 * @returns {any}
 */
export function pixelMap(element, manner) {
  const crs = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
  const map = L.map(element, { crs, center: [0, 0], zoom: 0, attributionControl: false, zoomControl: false, ...ZOOMS, ...manner });
  return map.addControl(L.control.zoom({ zoomInTitle: t("Zoom in"), zoomOutTitle: t("Zoom out") }));
}

/**
 * @param {{width: number, height: number}} size
 * @returns {any}
 */
export const boundsOf = ({ width, height }) => L.latLngBounds([0, 0], [height, width]);

/**
 * @param {string} url that has `tiles/` under it
 * @param {Pyramid} pyramid
 * @param {{pane?: string, finer?: number}} [how] `finer` is by how many levels, for a dense screen
 * @returns {any} a layer
 */
export function tilesOf(url, pyramid, { pane = "tilePane", finer = 0 } = {}) {
  const density = 2 ** finer;
  const native = { minNativeZoom: 1 - pyramid.levels - finer, maxNativeZoom: -finer };
  const layer = L.tileLayer("", { tileSize: pyramid.tile / density, bounds: boundsOf(pyramid), pane, ...ZOOMS, ...native });
  layer.getTileUrl = (/** @type {Record<string, number>} */ { x, y, z }) => `${url}tiles/${-z - finer}/${x}/${y}/`;
  // The last tile of a row or a column is smaller, and Leaflet would stretch it.
  layer.on("tileload", (/** @type {{tile: HTMLImageElement}} */ { tile: image }) =>
    Object.assign(image.style, { width: `${image.naturalWidth / density}px`, height: `${image.naturalHeight / density}px` }),
  );
  return layer;
}
