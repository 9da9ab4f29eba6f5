/** A page of files, with a cursor and a selection. */

import { make } from "../dom.js";
import { percent, t } from "../words.js";

/**
 * @typedef {object} Cell
 * @property {string} id
 * @property {string} name
 * @property {string} kind
 * @property {boolean | null} thumbnail
 * @property {string | null} time
 * @property {string} site
 * @property {string | null} value
 * @property {string | null} origin
 * @property {string | null} suggested
 * @property {number | null} confidence
 * @property {string | null} model
 */

/** @type {Record<string, string>} */
const ORIGINS = { files: t("from the files"), person: t("by a person"), accepted: t("accepted from a model") };

/**
 * @param {Cell} cell
 * @returns {string} the model's suggestion, unless it is the label already
 */
function offerOf({ value, suggested, confidence }) {
  if (!suggested || suggested === value) return "";
  return confidence === null ? `${suggested}?` : `${percent(Math.floor(100 * confidence + 1e-9) / 100)} ${suggested}?`;
}

/**
 * @param {Cell} cell
 * @returns {string}
 */
export function describe(cell) {
  const label = cell.value ? `${cell.value} (${ORIGINS[cell.origin ?? ""]})` : t("No label");
  const offer = offerOf(cell) && t("{model} suggests: {offer}", { model: cell.model || t("A model"), offer: offerOf(cell) });
  return [label, offer, cell.site, cell.time?.replace("T00:00:00", "").replace("T", " "), cell.name].filter(Boolean).join(" · ");
}

export class Grid {
  /** @type {Cell[]} */
  cells = [];
  at = 0;
  /** @type {Set<number>} */
  #chosen = new Set();
  #anchor = 0;

  /**
   * @param {HTMLElement} list
   * @param {() => void} moved
   */
  constructor(list, moved) {
    this.list = list;
    this.moved = moved;
    list.onclick = (event) => {
      const index = [...list.children].findIndex((tile) => event.composedPath().includes(tile));
      if (index < 0) return;
      if (!event.ctrlKey && !event.metaKey) return this.goTo(index, event.shiftKey);
      if (!this.#chosen.delete(index)) this.#chosen.add(index);
      this.at = this.#anchor = index;
      this.#mark();
    };
  }

  /**
   * @param {Cell[]} cells
   * @param {number} at
   */
  fill(cells, at) {
    this.cells = cells;
    this.list.replaceChildren(...cells.map(tileOf));
    this.at = this.#anchor = Math.max(0, Math.min(at, cells.length - 1));
    this.#chosen = new Set(cells.length ? [this.at] : []);
    this.#mark();
  }

  /** @param {(value: string | null) => string} colourOf */
  paint(colourOf) {
    this.cells.forEach((cell, index) => {
      const tile = /** @type {HTMLElement} */ (this.list.children[index]);
      const offer = offerOf(cell);
      const tags = [
        { value: cell.value, text: cell.value ?? "", style: "tag", shown: cell.value || !offer },
        { value: cell.suggested, text: offer, style: "tag offered", shown: offer },
      ].filter(({ shown }) => shown);
      tile.title = describe(cell);
      tile.children[1].replaceChildren(...tags.map(({ value, text, style }) => {
        const tag = make("span", style, text);
        tag.style.setProperty("--colour", colourOf(value));
        return tag;
      }));
    });
  }

  /** The selected files. */
  get chosen() {
    return this.cells.filter((_, index) => this.#chosen.has(index));
  }

  /** The place just after the selection. */
  get following() {
    return Math.max(this.at, ...this.#chosen) + 1;
  }

  /** How many tiles make a row. */
  get across() {
    return getComputedStyle(this.list).gridTemplateColumns.split(" ").length;
  }

  /**
   * @param {number} index
   * @param {boolean} [extend] select all from where the selection began
   */
  goTo(index, extend = false) {
    if (!this.cells.length) return;
    this.at = Math.max(0, Math.min(index, this.cells.length - 1));
    if (!extend) this.#anchor = this.at;
    const [first, last] = [Math.min(this.at, this.#anchor), Math.max(this.at, this.#anchor)];
    this.#chosen = new Set([...this.cells.keys()].slice(first, last + 1));
    this.#mark();
    this.list.children[this.at].scrollIntoView({ block: "nearest" });
  }

  chooseAll() {
    this.#chosen = new Set(this.cells.keys());
    this.#mark();
  }

  #mark() {
    [...this.list.children].forEach((tile, index) => {
      tile.ariaSelected = String(this.#chosen.has(index));
      tile.classList.toggle("at", index === this.at);
    });
    this.list.setAttribute("aria-activedescendant", this.list.children[this.at]?.id ?? "");
    this.moved();
  }
}

/**
 * @param {Cell} cell
 * @returns {HTMLElement}
 */
function tileOf({ id, name, kind, thumbnail, time }) {
  const picture = thumbnail
    ? Object.assign(new Image(), { loading: "lazy", alt: "", draggable: false, src: `/api/v1/items/${id}/thumbnail/` })
    : make("span", "blank", kind);
  const caption = time ? time.slice(0, 16).replace("T", " ").replace(" 00:00", "") : name.split("/").pop();
  const tile = Object.assign(make("li", ""), { id: `file-${id}`, role: "option" });
  tile.append(picture, make("div", ""), make("span", "file", caption));
  return tile;
}
