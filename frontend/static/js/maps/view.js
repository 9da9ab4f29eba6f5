/** The scan in Leaflet. Zoom 0 is one pixel to a pixel, and a place is [x, y] with y down. */

import { make } from "../dom.js";
import { boundsOf, L, pixelMap, tilesOf } from "../tiles.js";

/** @typedef {import("./store.js").Place} Place */

const SNAP_PX = 14;

/** @param {Place} place */
export const toLeaflet = ([x, y]) => [y, x];

/**
 * @param {{lat: number, lng: number}} position
 * @returns {Place}
 */
const fromLeaflet = ({ lat, lng }) => [Number(lng.toFixed(3)), Number(lat.toFixed(3))];

/**
 * @param {Place} a
 * @param {Place} b
 */
export const same = (a, b) => a[0] === b[0] && a[1] === b[1];

export class View {
  /** While the pointer is down no mark may be replaced, or its drag or click would be lost. */
  held = false;
  onRelease = () => {};
  /** @type {(place: Place, free: boolean) => void} `free` asks for no snapping */
  onPlace = () => {};

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.map = pixelMap(element, { zoomSnap: 0.25, keyboardPanDelta: 20, doubleClickZoom: false });
    this.map.on("click", (/** @type {any} */ event) => this.onPlace(fromLeaflet(event.latlng), event.originalEvent.altKey));
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.target !== element) return;
      event.preventDefault();
      if (element.classList.contains("keyed")) this.onPlace(fromLeaflet(this.map.getCenter()), event.altKey);
      element.classList.add("keyed");
    });
    // The sight in the middle is for those who steer by keyboard, and Enter does nothing without it.
    element.addEventListener("keyup", ({ key }) => /^(Arrow|Tab|[-+=])/.test(key) && element.classList.add("keyed"));
    element.addEventListener("pointerdown", ({ button }) => {
      element.classList.remove("keyed");
      this.held = button === 0;
    });
    const release = () => {
      if (!this.held) return;
      this.held = false;
      setTimeout(this.onRelease);
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release);
  }

  /**
   * @param {string} url of the sheet
   * @param {import("../tiles.js").Pyramid} pyramid
   */
  showScan(url, pyramid) {
    this.map.fitBounds(boundsOf(pyramid), { animate: false });
    this.map.setMinZoom(Math.min(this.map.getZoom() - 1, 0));
    tilesOf(url, pyramid).addTo(this.map);
  }

  /**
   * @param {Place} place
   * @param {Place[]} targets
   * @returns {Place} the nearest of the targets that is close on the screen, or else the place
   */
  snap(place, targets) {
    let [best, reach] = [place, SNAP_PX / 2 ** this.map.getZoom()];
    for (const target of targets) {
      const distance = Math.hypot(target[0] - place[0], target[1] - place[1]);
      if (distance <= reach) [best, reach] = [target, distance];
    }
    return [...best];
  }

  /** @param {Place} place */
  reveal(place) {
    this.map.panInside(toLeaflet(place), { padding: [40, 40] });
  }

  /**
   * A mark that can be clicked, and dragged if it has `dropped`.
   * @param {Place} place
   * @param {object} how
   * @param {string} how.className
   * @param {string} [how.label] shown as text
   * @param {() => void} [how.clicked]
   * @param {() => Place[]} [how.targets] what it snaps to, unless Alt is held
   * @param {(place: Place) => void} [how.moving]
   * @param {false | ((place: Place) => void)} [how.dropped]
   * @returns {any}
   */
  handle(place, { className, label = "", clicked, targets = () => [], moving, dropped }) {
    const icon = L.divIcon({ className, html: make("span", "", label), iconSize: [18, 18] });
    const marker = L.marker(toLeaflet(place), { icon, draggable: Boolean(dropped), keyboard: false });
    marker.on("click", () => clicked?.());
    marker.on("drag", (/** @type {any} */ event) => {
      place = this.snap(fromLeaflet(event.latlng), event.originalEvent?.altKey ? [] : targets());
      moving?.(place);
    });
    // Later, or the click that ends the drag would land on the map, with the marker gone.
    if (dropped) marker.on("dragend", () => setTimeout(dropped, 0, place));
    return marker;
  }
}
