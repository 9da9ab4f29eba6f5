/** Where the camera moved: the photos before and after, and whether a region starts there. */

import { make, part } from "../dom.js";

/**
 * @typedef {{id: string, name: string, time: string | null}} Photo
 * @typedef {{before: Photo, after: Photo, right: number | null, down: number | null}} Shift with no distances for a whole new view
 */

/** @param {string | null} time */
export const dayOf = (time) => time?.slice(0, 10) ?? "";

/**
 * @param {Shift[]} shifts
 * @param {import("./regions.js").Region[]} regions of their site
 * @param {(photo: Photo) => void} open
 * @param {(shift: Shift) => void} follow starts a region after it
 */
export function showShifts(shifts, regions, open, follow) {
  const list = part("shifts");
  const met = shifts.map(({ before, after }) => regions.some(({ start }) => start && (before.time ?? "") < start && start <= (after.time ?? "")));
  const wanted = JSON.stringify([shifts, met, regions.length > 0]);
  if (list.dataset.shown === wanted) return;
  list.dataset.shown = wanted;
  const rows = shifts.map((shift, index) => {
    const row = make("li", "");
    row.append(make("p", "", described(shift)), preview("Before", shift.before, open), preview("After", shift.after, open));
    const offer = `${shift.right === null ? "Start a new region" : "Move the region"} from ${dayOf(shift.after.time)} on`;
    if (met[index]) row.append(make("span", "badge succeeded", "A new region starts here"));
    else if (regions.length) row.append(Object.assign(make("button", "edits", offer), { onclick: () => follow(shift) }));
    return row;
  });
  list.replaceChildren(...rows);
}

/** @param {Shift} shift */
function described({ right, down }) {
  if (right === null || down === null) return "The camera shows another view.";
  /** @type {(amount: number, ways: string[]) => string[]} */
  const words = (amount, ways) => (Math.abs(amount) < 0.005 ? [] : [`${Math.round(100 * Math.abs(amount))}% ${ways[Number(amount > 0)]}`]);
  const moves = [...words(right, ["left", "right"]), ...words(down, ["up", "down"])];
  return `The scene moved ${moves.join(" and ")}.`;
}

/**
 * @param {string} when
 * @param {Photo} photo
 * @param {(photo: Photo) => void} open
 */
function preview(when, photo, open) {
  const button = Object.assign(make("button", "link", `${when}: ${dayOf(photo.time)}`), { onclick: () => open(photo) });
  button.prepend(Object.assign(new Image(), { src: `/api/v1/items/${photo.id}/thumbnail/`, alt: "" }));
  return button;
}
