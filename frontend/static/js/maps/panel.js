/** What the side panels share. */

import { find, make, part } from "../dom.js";
import { inFull } from "./numbers.js";

/** @param {string} id */
export const input = (id) => find(document, `#${id}`, HTMLInputElement);

/**
 * Shows a stored value in a field. What is being typed stays, for as long as the value does.
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} field
 * @param {string | number | null} value
 * @param {string} [owner] whose value it is
 */
export function showValue(field, value, owner = "") {
  const shown = JSON.stringify([owner, value]);
  if (field.dataset.shown === shown) return;
  field.dataset.shown = shown;
  field.value = typeof value === "number" ? inFull(value) : (value ?? "");
  field.setCustomValidity("");
}

/**
 * Fills a table whose rows begin with a button that chooses them. The focus stays on its row.
 * @param {string} id of its body
 * @param {{name: string, cells: string[], className: string, choose: () => void}[]} rows
 */
export function showRows(id, rows) {
  const body = find(document, `#${id}`, HTMLTableSectionElement);
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach(({ name, cells, className, choose }, index) => {
    const row = body.rows[index] ?? body.insertRow();
    if (!row.cells.length) row.insertCell().append(make("button", "link"));
    find(row, "button", HTMLElement).textContent = name;
    while (row.cells.length > 1) row.deleteCell(-1);
    row.append(...cells.map((text) => make("td", "number", text)));
    Object.assign(row, { className, onclick: choose });
  });
  part(`${id}-table`).hidden = !rows.length;
}
