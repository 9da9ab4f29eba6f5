/** Parcels share a corner by having the very same place, so each edit here is made in all of them. */

import { same } from "./view.js";

/**
 * @typedef {import("./store.js").Place} Place
 * @typedef {import("./store.js").Parcel} Parcel
 */

/**
 * @param {Parcel[]} parcels
 * @param {Place} from
 * @param {Place} to
 */
export function moveCorner(parcels, from, to) {
  reshape(parcels, (ring) => ring.map((corner) => (same(corner, from) ? [...to] : corner)));
}

/**
 * @param {Parcel[]} parcels
 * @param {Place} corner
 */
export function removeCorner(parcels, corner) {
  reshape(parcels, (ring) => ring.filter((other) => !same(other, corner)));
}

/**
 * @param {Parcel[]} parcels
 * @param {[Place, Place]} ends
 * @param {Place} corner
 */
export function splitEdge(parcels, [a, b], corner) {
  reshape(parcels, (ring) =>
    edgesOf(ring).flatMap(([from, to]) =>
      (same(from, a) && same(to, b)) || (same(from, b) && same(to, a)) ? [from, [...corner]] : [from],
    ),
  );
}

/**
 * @param {Place[]} ring
 * @returns {[Place, Place][]}
 */
export function edgesOf(ring) {
  return ring.map((corner, index) => [corner, ring[(index + 1) % ring.length]]);
}

/**
 * Corners that meet become one. An edit that would leave any ring without an area is not made.
 * @param {Parcel[]} parcels
 * @param {(ring: Place[]) => Place[]} edit
 */
function reshape(parcels, edit) {
  /** @param {Place[]} ring */
  const edited = (ring) => edgesOf(edit(ring)).flatMap(([from, to]) => (same(from, to) ? [] : [from]));
  const outlines = parcels.map((parcel) => parcel.rings.map(edited));
  if (outlines.flat().some((ring) => ring.length < 3)) return;
  parcels.forEach((parcel, index) => (parcel.rings = outlines[index]));
}
