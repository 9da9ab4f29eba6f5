/** An editor's document, with undo, saved as it changes. The page has `parts/saving.html`. */

import { ApiError, call } from "./api.js";
import { part } from "./dom.js";
import { newestOnly } from "./newest.js";
import { t } from "./words.js";

const UNDO_STEPS = 100;

/** @template T */
export class Saved {
  /** @type {string[]} */ past = [];
  /** @type {string[]} */ future = [];
  /** @type {(() => void)[]} */ listeners = [];
  #saving = Promise.resolve();

  /**
   * @param {{url: string, revision: number, editable: boolean} & Record<string, any>} page
   * @param {string} key under which the page and the API hold the document
   */
  constructor({ url, revision, editable, ...page }, key) {
    this.url = url;
    this.key = key;
    /** @type {T} */
    this.value = page[key];
    this.revision = revision;
    this.editable = editable;
    this.saved = JSON.stringify(this.value);
    this.saveSoon = newestOnly(() => this.save(), part("unsaved"));
    addEventListener("online", this.saveSoon);
    addEventListener("beforeunload", (event) => JSON.stringify(this.value) === this.saved || event.preventDefault());
  }

  /** @param {(value: T) => unknown} edit one step that can be undone */
  change(edit) {
    const before = JSON.stringify(this.value);
    if (this.editable) edit(this.value);
    if (JSON.stringify(this.value) === before) return this.show();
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

  /** @returns {Promise<void>} once the server has the document as it is now */
  save() {
    this.#saving = this.#saving.catch(() => {}).then(() => this.#send());
    return this.#saving;
  }

  /** @param {boolean} keepMine or else take what was saved elsewhere, as a step that can be undone */
  async settle(keepMine) {
    const theirs = await call("GET", this.url);
    [this.revision, this.saved] = [theirs.revision, JSON.stringify(theirs[this.key])];
    part("conflict").hidden = true;
    if (!keepMine) this.change(() => (this.value = theirs[this.key]));
    await this.saveSoon();
  }

  async #send() {
    const text = JSON.stringify(this.value);
    if (text !== this.saved) {
      part("saved").textContent = t("Saving…");
      try {
        ({ revision: this.revision } = await call("PUT", this.url, { revision: this.revision, [this.key]: this.value }));
      } catch (error) {
        part("saved").textContent = t("Not saved");
        if (error instanceof ApiError && error.status === 409) part("conflict").hidden = false;
        throw error;
      }
      this.saved = text;
    }
    if (this.editable && JSON.stringify(this.value) === text) part("saved").textContent = t("Saved");
  }

  /**
   * @param {string[]} from
   * @param {string[]} to
   */
  #travel(from, to) {
    const state = from.pop();
    if (!state) return;
    to.push(JSON.stringify(this.value));
    this.value = JSON.parse(state);
    this.#changed();
  }

  #changed() {
    this.show();
    this.saveSoon();
  }
}
