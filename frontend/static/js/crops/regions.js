/** The regions document, as ml/crops/regions/form.py reads it. Times are the camera's, as ISO text. */

/**
 * @typedef {import("../maps/store.js").Place} Place here, as shares of the photo's width and height
 * @typedef {{width: number, height: number, runs: number[]}} Mask runs that are outside, inside, outside and so on
 * @typedef {{site: string, start: string | null, end: string | null, polygons: Place[][], mask: Mask | null}} Region
 * @typedef {{regions: Region[]}} Regions
 */

/**
 * @param {Regions} all
 * @param {string} site
 * @returns {Region[]} its own, or else those for any site, earliest first
 */
export function ofSite({ regions }, site) {
  const own = regions.filter((region) => region.site === site);
  const found = own.length ? own : regions.filter((region) => !region.site);
  return found.sort((a, b) => (a.start ?? "").localeCompare(b.start ?? ""));
}

/**
 * @param {Region[]} regions of one site, earliest first
 * @param {string | null} time
 * @returns {Region | undefined} the one that a run measures a photo of that time in
 */
export function regionAt(regions, time) {
  if (!time) return regions[0];
  const begun = regions.findLast(({ start, end }) => (start ?? time) <= time && time <= (end ?? time));
  return begun ?? (regions[0]?.end ? undefined : regions[0]);
}

/**
 * Edits one site's regions and no other's. A region that is left with no shape goes.
 * @param {Regions} all
 * @param {string} site
 * @param {(regions: Region[]) => unknown} edit
 */
export function editSite(all, site, edit) {
  const own = ofSite(all, site).map((region) => ({ ...structuredClone(region), site }));
  const before = JSON.stringify(own);
  edit(own);
  if (JSON.stringify(own) === before) return;
  all.regions = [...all.regions.filter((region) => region.site !== site), ...own.filter((one) => one.mask || one.polygons.length)];
}

/**
 * @param {number} value
 * @returns {number} within the photo, and no finer than any photo's pixels
 */
export const share = (value) => Number(Math.min(Math.max(value, 0), 1).toFixed(5));

/**
 * @param {Region} region
 * @param {number} right as a share of the width
 * @param {number} down as a share of the height
 * @returns {Region} over the same ground, after the scene has moved so far
 */
export function moved(region, right, down) {
  /** @type {(corner: Place) => Place} */
  const move = ([x, y]) => [share(x + right), share(y + down)];
  const mask = region.mask && (movedMask(region.mask, right, down) ?? region.mask);
  return { ...region, polygons: region.polygons.map((polygon) => polygon.map(move)), mask };
}

/**
 * @param {Mask} mask
 * @returns {Generator<[number, number, number]>} the row, first column and length of each stretch inside
 */
export function* stretches({ width, runs }) {
  let at = 0;
  for (const [index, run] of runs.entries()) {
    const end = at + run;
    while (index % 2 && at < end) {
      const length = Math.min(end - at, width - (at % width));
      yield [Math.floor(at / width), at % width, length];
      at += length;
    }
    at = end;
  }
}

/**
 * @param {Mask} mask
 * @param {number} right
 * @param {number} down
 * @returns {Mask | null} null if nothing of it stays in the photo
 */
function movedMask(mask, right, down) {
  const { width, height } = mask;
  const runs = [];
  let at = 0;
  for (const [row, column, length] of stretches(mask)) {
    const [x, y] = [column + Math.round(right * width), row + Math.round(down * height)];
    const [first, last] = [Math.max(x, 0), Math.min(x + length, width)];
    if (y < 0 || y >= height || last <= first) continue;
    runs.push(y * width + first - at, last - first);
    at = y * width + last;
  }
  return runs.length ? { width, height, runs: [...runs, width * height - at] } : null;
}
