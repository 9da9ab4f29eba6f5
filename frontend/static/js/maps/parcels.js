/** Digitising parcels, and their table and attributes. */

import { smallButton } from "../controls.js";
import { find, make, part } from "../dom.js";
import { t } from "../words.js";
import { fixedOrBlank } from "./numbers.js";
import { Outlines } from "./outlines.js";
import { input, showRows, showValue } from "./panel.js";
import { nextName } from "./store.js";
import { same } from "./view.js";

/** @typedef {import("./store.js").Place} Place */

export class Parcels {
  chosen = -1;
  active = false;
  /** @type {Place[] | null} the corners of the ring being drawn */ draft = null;
  /** @type {Place[]} */ takenBack = [];
  /** @type {Map<string, {area: number | null, perimeter: number | null, fault: string, beyond_hull: boolean}>} by their rings */
  measures = new Map();

  /**
   * @param {import("./store.js").Store} store
   * @param {import("./view.js").View} view
   */
  constructor(store, view) {
    this.store = store;
    this.view = view;
    this.outlines = new Outlines(store, view);
    addEventListener("beforeunload", (event) => this.draft?.length && event.preventDefault());
    part("draw").onclick = () => this.#start(-1);
    part("hole").onclick = () => this.#start(this.chosen);
    part("finish").onclick = () => this.#finish();
    part("give-up").onclick = () => this.cancel();
    part("delete-parcel").onclick = () => this.remove();
    input("parcel-name").onchange = () => this.#edit((parcel) => (parcel.name = input("parcel-name").value.trim() || parcel.name));
    part("attribute").onsubmit = (event) => {
      event.preventDefault();
      const [key, value] = ["attribute-name", "attribute-value"].map((id) => input(id).value.trim());
      if (key) this.#edit((parcel) => (parcel.attributes = { ...parcel.attributes, [key]: value }));
      find(document, "#attribute", HTMLFormElement).reset();
      input("attribute-name").focus();
    };
  }

  /** @returns {import("./store.js").Parcel | undefined} */
  get parcel() {
    return this.store.sheet.parcels[this.chosen];
  }

  /** What undo and redo move between while drawing, in place of the sheet's own steps. */
  get steps() {
    if (!this.active || !this.draft) return null;
    const [past, future] = [this.draft, this.takenBack];
    /** @type {(from: Place[], to: Place[]) => () => void} */
    const move = (from, to) => () => {
      to.push(...from.splice(-1));
      this.store.show();
    };
    return { past, future, undo: move(past, future), redo: move(future, past) };
  }

  /**
   * @param {Place} near
   * @param {boolean} free
   */
  place(near, free) {
    const { draft } = this;
    if (!draft) return this.#choose(-1);
    const ends = [...draft.slice(0, 1), ...draft.slice(-1)];
    const corner = this.view.snap(near, free ? [] : [...this.outlines.corners(), ...ends]);
    if (ends.some((end) => same(end, corner))) return this.#finish();
    draft.push(corner);
    this.takenBack = [];
    this.store.show();
  }

  /** The last corner while drawing, or else the chosen parcel. */
  remove() {
    const index = this.chosen;
    if (this.steps) this.steps.undo();
    else if (index >= 0) {
      this.chosen = -1;
      this.store.change((sheet) => sheet.parcels.splice(index, 1));
    }
  }

  cancel() {
    this.#choose(-1);
  }

  show() {
    const { parcel, draft } = this;
    const choose = this.active && !draft ? (/** @type {number} */ index) => this.#choose(index) : null;
    if (!this.view.held) this.outlines.draw(this.chosen, draft, choose);
    part("draw").hidden = Boolean(draft);
    part("drawing").hidden = !draft;
    part("finish").toggleAttribute("disabled", (draft?.length ?? 0) < 3);
    part("parcel").hidden = !parcel || Boolean(draft);
    if (parcel) showValue(input("parcel-name"), parcel.name, String(this.chosen));
    part("parcel-fault").textContent = this.measures.get(String(parcel?.rings))?.fault ?? "";
    this.#showAttributes();
    const rows = this.store.sheet.parcels.map(({ name, rings }, index) => {
      const { area, perimeter, fault, beyond_hull } = this.measures.get(String(rings)) ?? {};
      const show = () => {
        if (!draft) this.#choose(index);
        this.view.reveal(rings[0][0]);
      };
      const className = `${index === this.chosen ? "picked" : ""} ${fault ? "blunder" : ""}`;
      const cells = [fault ? t("not valid") : fixedOrBlank(area, 2), fixedOrBlank(perimeter, 2)];
      return { name: beyond_hull ? t("{name} (beyond the hull)", { name }) : name, cells, className, choose: show };
    });
    showRows("parcels", rows);
  }

  /** @param {number} index */
  #choose(index) {
    [this.chosen, this.draft] = [index, null];
    this.store.show();
  }

  /** @param {number} around the parcel to cut a hole in, or -1 */
  #start(around) {
    [this.chosen, this.draft, this.takenBack] = [around, [], []];
    this.store.show();
    this.view.element.focus();
  }

  #finish() {
    const { draft: ring, parcel } = this;
    if (!ring || ring.length < 3) return;
    this.draft = null;
    this.store.change(({ parcels }) => {
      if (parcel) return parcel.rings.push(ring);
      const attributes = Object.fromEntries(Object.keys(parcels.at(-1)?.attributes ?? {}).map((key) => [key, ""]));
      this.chosen = parcels.length;
      return parcels.push({ name: nextName(parcels), rings: [ring], attributes });
    });
  }

  /** @param {(parcel: import("./store.js").Parcel) => unknown} edit */
  #edit(edit) {
    this.store.change(() => this.parcel && edit(this.parcel));
  }

  #showAttributes() {
    const list = part("attributes");
    const attributes = Object.entries(this.parcel?.attributes ?? {});
    const keys = JSON.stringify(attributes.map(([key]) => key));
    if (list.dataset.keys !== keys) list.replaceChildren(...attributes.map(([key]) => this.#attributeRow(key)));
    list.dataset.keys = keys;
    list.querySelectorAll("input").forEach((field, index) => showValue(field, attributes[index][1], String(this.chosen)));
  }

  /** @param {string} key */
  #attributeRow(key) {
    const [row, label, field] = [make("div", "row"), make("label", "control"), document.createElement("input")];
    field.maxLength = input("attribute-value").maxLength;
    field.disabled = !this.store.editable;
    field.onchange = () => this.#edit((parcel) => (parcel.attributes = { ...parcel.attributes, [key]: field.value }));
    label.append(make("span", "", key), field);
    const remove = smallButton("×", t("Remove {name}", { name: key }), () => this.#edit((parcel) => delete parcel.attributes[key]));
    remove.classList.add("edits");
    row.append(label, remove);
    return row;
  }
}
