/** The large view of the file under the cursor. */

import { find, part, readJson } from "../dom.js";
import { KEYS } from "./classes.js";
import { describe } from "./grid.js";

// Only a picture that the cursor rests on is decoded at full size.
const REST_MS = 120;

export const dialog = find(document, "#large", HTMLDialogElement);
const picture = find(dialog, "img", HTMLImageElement);
const opener = find(dialog, "a", HTMLAnchorElement);
/** @type {Record<string, string>} each kind's own page, with the dataset's id for the item's */
const editors = readJson(part("editors"));
let shown = "";

/**
 * @param {import("./grid.js").Cell | undefined} cell
 * @param {string[]} classes
 */
export function showLarge(cell, classes) {
  if (!dialog.open) return;
  if (!cell) return dialog.close();
  find(dialog, "p", HTMLElement).textContent = describe(cell);
  const keys = classes.slice(0, KEYS.length).map((name, index) => `${KEYS[index]} ${name}`);
  find(dialog, "small", HTMLElement).textContent = keys.join(" · ");
  if (shown === cell.id) return;
  shown = cell.id;
  opener.hidden = !(cell.kind in editors);
  opener.href = editors[cell.kind]?.replace(part("labeller").dataset.id ?? "", cell.id) ?? "";
  picture.hidden = !cell.thumbnail;
  picture.alt = cell.name;
  if (cell.thumbnail) picture.src = `/api/v1/items/${cell.id}/thumbnail/`;
  if (cell.kind !== "image") return;
  setTimeout(() => {
    if (shown !== cell.id) return;
    const sharp = Object.assign(new Image(), { src: `/api/v1/items/${cell.id}/large/` });
    sharp.onload = () => shown === cell.id && (picture.src = sharp.src);
  }, REST_MS);
}
