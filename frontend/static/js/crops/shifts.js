/** Where the camera moved: the photos before and after, and whether a region starts there. */

import { make, part } from "../dom.js";
import { percent, t } from "../words.js";

/**
 * @typedef {{id: string, name: string, time: string | null}} Photo
 * @typedef {{before: Photo, after: Photo, right: number | null, down: number | null}} Shift with no distances for a whole new view
 */

const LEAST_SHARE = 0.005; // less would read as 0%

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
    row.append(make("p", "", described(shift)), preview(t("Before"), shift.before, open), preview(t("After"), shift.after, open));
    const day = dayOf(shift.after.time);
    const offer = shift.right === null ? t("Start a new region from {day} on", { day }) : t("Move the region from {day} on", { day });
    if (met[index]) row.append(make("span", "badge succeeded", t("A new region starts here")));
    else if (regions.length) row.append(Object.assign(make("button", "edits", offer), { onclick: () => follow(shift) }));
    return row;
  });
  list.replaceChildren(...rows);
}

/** @param {Shift} shift */
function described({ right, down }) {
  if (right === null || down === null) return t("The camera shows another view.");
  const [x, y] = [right, down].map((amount) => ({ share: percent(Math.abs(amount)) }));
  const across = Math.abs(right) >= LEAST_SHARE && (right > 0 ? t("{share} right", x) : t("{share} left", x));
  const along = Math.abs(down) >= LEAST_SHARE && (down > 0 ? t("{share} down", y) : t("{share} up", y));
  return t("The scene moved {way}.", { way: [across, along].filter(Boolean).join(", ") });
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
