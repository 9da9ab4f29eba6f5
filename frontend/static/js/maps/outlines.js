/** Parcels on the scan: their outlines, the chosen one's handles, and the one being drawn. */

import { make } from "../dom.js";
import { L } from "../tiles.js";
import { t } from "../words.js";
import { edgesOf, moveCorner, removeCorner, splitEdge } from "./corners.js";
import { same, toLeaflet } from "./view.js";

/**
 * @typedef {import("./store.js").Place} Place
 * @typedef {{parcels: import("./store.js").Parcel[]}} Drawn
 */

/** @type {Record<string, Place | undefined>} */
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Outlines {
  /** @type {any[]} */ polygons = [];
  /** @type {HTMLElement[]} */ handles = [];

  /**
   * @param {{sheet: Drawn, editable: boolean, change: (edit: (sheet: Drawn) => unknown) => void}} store
   * @param {import("./view.js").View} view
   */
  constructor(store, view) {
    this.store = store;
    this.view = view;
    this.layer = L.layerGroup().addTo(view.map);
  }

  /** @returns {Place[]} */
  corners() {
    return this.store.sheet.parcels.flatMap((parcel) => parcel.rings.flat());
  }

  /**
   * @param {number} chosen
   * @param {Place[] | null} draft
   * @param {((index: number) => void) | null} choose null where clicks are meant for the sheet
   */
  draw(chosen, draft, choose) {
    const focused = this.handles.findIndex((handle) => handle === document.activeElement);
    const { parcels } = this.store.sheet;
    this.layer.clearLayers();
    this.handles = [];
    this.polygons = parcels.map(({ name, rings }, index) => {
      const className = index === chosen ? "parcel picked" : "parcel";
      const manner = { className, interactive: Boolean(choose), bubblingMouseEvents: false };
      const polygon = L.polygon(rings.map((ring) => ring.map(toLeaflet)), manner).addTo(this.layer);
      // An element, since Leaflet takes a string as markup.
      if (choose) polygon.bindTooltip(make("span", "", name), { sticky: true }).on("click", () => choose(index));
      return polygon;
    });
    if (draft) this.#drawDraft(draft);
    else if (choose && this.store.editable) parcels[chosen]?.rings.forEach((ring) => this.#drawHandles(ring));
    this.handles[Math.min(focused, this.handles.length - 1)]?.focus({ preventScroll: true });
  }

  /** @param {Place[]} draft */
  #drawDraft(draft) {
    const look = { className: "draft", interactive: false };
    L.polyline(draft.map(toLeaflet), look).addTo(this.layer);
    for (const corner of draft) L.circleMarker(toLeaflet(corner), { ...look, radius: 4 }).addTo(this.layer);
  }

  /** @param {Place[]} ring */
  #drawHandles(ring) {
    const { store, view } = this;
    for (const edge of edgesOf(ring)) {
      const [corner, next] = edge;
      const targets = () => this.corners().filter((other) => !same(other, corner));
      /** @param {Place} to */
      const move = (to) => store.change(({ parcels }) => moveCorner(parcels, corner, to));
      /** @param {Place} at */
      const split = (at) => store.change(({ parcels }) => splitEdge(parcels, edge, at));
      const remove = () => store.change(({ parcels }) => removeCorner(parcels, corner));
      /** @type {Place} */
      const middle = [(corner[0] + next[0]) / 2, (corner[1] + next[1]) / 2];
      view.handle(middle, { className: "corner middle", targets, clicked: () => split(middle), dropped: split }).addTo(this.layer);
      const marker = view.handle(corner, { className: "corner", targets, moving: (to) => this.#follow(corner, to), dropped: move });
      const element = marker.on("contextmenu", remove).addTo(this.layer).getElement();
      /** @param {KeyboardEvent} event */
      const onkeydown = (event) => {
        const nudge = NUDGES[event.key];
        const step = event.shiftKey ? 10 : 1;
        if (nudge) move([corner[0] + nudge[0] * step, corner[1] + nudge[1] * step]);
        else if (event.key === "Delete") remove();
        else if (event.key === "Enter") split(middle);
        else return;
        event.preventDefault();
        event.stopPropagation();
      };
      const ariaLabel = t("Corner {number}", { number: this.handles.length + 1 });
      this.handles.push(Object.assign(element, { tabIndex: 0, role: "button", ariaLabel, onkeydown }));
    }
  }

  /**
   * @param {Place} corner
   * @param {Place} to
   */
  #follow(corner, to) {
    this.store.sheet.parcels.forEach(({ rings }, index) => {
      if (!rings.flat().some((other) => same(other, corner))) return;
      this.polygons[index].setLatLngs(rings.map((ring) => ring.map((other) => toLeaflet(same(other, corner) ? to : other))));
    });
  }
}
