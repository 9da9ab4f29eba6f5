/** The sheet's document, with undo, saved as it changes. */

import { Saved } from "../saved.js";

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

/** @extends {Saved<Sheet>} */
export class Store extends Saved {
  /** @param {{url: string, sheet: Sheet, revision: number, editable: boolean}} page */
  constructor(page) {
    super(page, "sheet");
  }

  get sheet() {
    return this.value;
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
