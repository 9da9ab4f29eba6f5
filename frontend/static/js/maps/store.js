/** The sheet's document, with undo, saved as it changes. */

import { ApiError, call } from "../api.js";
import { part } from "../dom.js";
import { newestOnly } from "../newest.js";

/**
 * @typedef {[number, number]} Place in pixels of the scan
 * @typedef {{name: string, x: number, y: number, easting: number | null, northing: number | null, enabled: boolean, filled: boolean}} Point
 * @typedef {{name: string, rings: Place[][], attributes: Record<string, string>}} Parcel
 * @typedef {object} Sheet
 * @property {Point[]} points
 * @property {{x: number, y: number}[]} crosses
 * @property {Parcel[]} parcels
 * @property {string} crs
 * @property {string} transform
 * @property {number | null} tolerance
 * @property {string} export_crs
 * @property {string} common_points
 */

const UNDO_STEPS = 100;

export class Store {
  /** @type {string[]} */ past = [];
  /** @type {string[]} */ future = [];
  /** @type {(() => void)[]} */ listeners = [];
  #saving = Promise.resolve();

  /** @param {{url: string, sheet: Sheet, revision: number, editable: boolean}} page */
  constructor({ url, sheet, revision, editable }) {
    this.url = url;
    this.sheet = sheet;
    this.revision = revision;
    this.editable = editable;
    this.saved = JSON.stringify(sheet);
    this.saveSoon = newestOnly(() => this.save(), part("unsaved"));
    addEventListener("online", this.saveSoon);
    addEventListener("beforeunload", (event) => JSON.stringify(this.sheet) === this.saved || event.preventDefault());
  }

  /** @param {(sheet: Sheet) => unknown} edit one step that can be undone */
  change(edit) {
    const before = JSON.stringify(this.sheet);
    if (this.editable) edit(this.sheet);
    if (JSON.stringify(this.sheet) === before) return this.show();
    this.past = [...this.past.slice(1 - UNDO_STEPS), before];
    this.future = [];
    this.#changed();
  }

  undo = () => this.#travel(this.past, this.future);
  redo = () => this.#travel(this.future, this.past);

  /** Has everything drawn again. */
  show() {
    for (const listener of this.listeners) listener();
  }

  /** @returns {Promise<void>} once the server has the sheet as it is now */
  save() {
    this.#saving = this.#saving.catch(() => {}).then(() => this.#send());
    return this.#saving;
  }

  /** @param {boolean} keepMine or else take what was saved elsewhere, as a step that can be undone */
  async settle(keepMine) {
    const theirs = await call("GET", this.url);
    [this.revision, this.saved] = [theirs.revision, JSON.stringify(theirs.sheet)];
    part("conflict").hidden = true;
    if (!keepMine) this.change((sheet) => Object.assign(sheet, theirs.sheet));
    await this.saveSoon();
  }

  async #send() {
    const text = JSON.stringify(this.sheet);
    if (text !== this.saved) {
      part("saved").textContent = "Saving…";
      try {
        ({ revision: this.revision } = await call("PUT", this.url, { revision: this.revision, sheet: this.sheet }));
      } catch (error) {
        part("saved").textContent = "Not saved";
        if (error instanceof ApiError && error.status === 409) part("conflict").hidden = false;
        throw error;
      }
      this.saved = text;
    }
    if (this.editable && JSON.stringify(this.sheet) === text) part("saved").textContent = "Saved";
  }

  /**
   * @param {string[]} from
   * @param {string[]} to
   */
  #travel(from, to) {
    const state = from.pop();
    if (!state) return;
    to.push(JSON.stringify(this.sheet));
    this.sheet = JSON.parse(state);
    this.#changed();
  }

  #changed() {
    this.show();
    this.saveSoon();
  }
}

/**
 * @param {{name: string}[]} named
 * @returns {string} a number that none of them is called
 */
export function nextName(named) {
  const taken = new Set(named.map(({ name }) => name));
  let number = named.length + 1;
  while (taken.has(String(number))) number += 1;
  return String(number);
}
