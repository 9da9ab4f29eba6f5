/** The side panel's lists of things to choose or remove. */

import { smallButton } from "../controls.js";
import { findAll, make } from "../dom.js";
import { t } from "../words.js";

/** @typedef {{name: string, current?: boolean, choose: () => void, remove: () => void}} Entry */

/**
 * The focus stays at its place in the list.
 * @param {HTMLElement} list
 * @param {Entry[]} entries
 */
export function showEntries(list, entries) {
  const focused = findAll(list, "button").findIndex((button) => button === document.activeElement);
  const rows = entries.map(({ name, current, choose, remove }) => {
    const [row, cross] = [make("li", ""), smallButton("×", t("Remove: {name}", { name }), remove)];
    cross.classList.add("edits");
    row.append(Object.assign(make("button", "link", name), { onclick: choose, ariaCurrent: current ? "true" : null }), cross);
    return row;
  });
  list.replaceChildren(...rows);
  findAll(list, "button")[focused]?.focus();
}
