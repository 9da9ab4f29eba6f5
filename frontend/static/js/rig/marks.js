/** What is drawn over the video. The marks differ in shape and in words, not by colour alone. */

import { t } from "../words.js";

/** @import { Frame, Track } from "./link.js" */

const [PLAIN, FOLLOWED, LOCKED, INK] = ["#ffffff", "#ffc233", "#3ee6b0", "#0c1013"];
const NARROW_PX = 500; // on a narrower picture, the names of classes would hide the subjects
// The classes that need no choosing. Others keep the names that the setting Classes takes.
const CLASSES = new Map([["moving", t("moving")], ["drawn", t("drawn")], ["person", t("person")]]);

/**
 * @param {CanvasRenderingContext2D} context in the frame's pixels
 * @param {Frame} frame
 * @param {Record<string, any> | undefined} settings
 * @param {number[] | null} sketch
 * @param {number} px the frame's pixels in one of the page's
 */
export function drawMarks(context, frame, settings, sketch, px) {
  /**
   * Edged in dark, so that it shows on any scene.
   * @param {Path2D} path
   * @param {string} colour
   * @param {number} width
   */
  function stroke(path, colour, width, dashed = false) {
    context.setLineDash(dashed ? [5 * px, 4 * px] : []);
    Object.assign(context, { strokeStyle: `${INK}80`, lineWidth: (width + 2) * px }).stroke(path);
    Object.assign(context, { strokeStyle: colour, lineWidth: width * px }).stroke(path);
  }

  /**
   * @param {Track} track
   * @param {string} text
   * @param {string} colour
   */
  function tag({ box: [left, top] }, text, colour) {
    const [width, height] = [context.measureText(text).width + 8 * px, 18 * px];
    const x = Math.max(Math.min(left - px, frame.width - width), 0);
    const y = Math.max(top - height, 0);
    Object.assign(context, { fillStyle: colour }).fillRect(x, y, width, height);
    Object.assign(context, { fillStyle: INK }).fillText(text, x + 4 * px, y + 13.5 * px);
  }

  context.font = `600 ${13 * px}px system-ui, sans-serif`;
  const [x, y] = [frame.width / 2, frame.height / 2];
  const zone = settings ? (x * tan(settings.dead_zone_deg)) / tan(settings.view_deg / 2) : 0;
  const middle = outline([x - zone, y - zone, x + zone, y + zone]);
  for (const [across, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    middle.moveTo(x + across * (zone + 5 * px), y + down * (zone + 5 * px));
    middle.lineTo(x + across * (zone + 15 * px), y + down * (zone + 15 * px));
  }
  stroke(middle, frame.locked ? LOCKED : PLAIN, 1);

  // The followed track comes first, and is drawn on top.
  for (const track of frame.tracks.filter((one) => isInView(one, frame)).reverse()) {
    const followed = track.track === frame.followed;
    const locked = followed && frame.locked;
    const colour = locked ? LOCKED : followed ? FOLLOWED : PLAIN;
    stroke(outline(track.box), colour, followed ? 2.5 : 1.25, !track.seen);
    if (followed) tag(track, `${trackName(track)} · ${locked ? t("locked") : t("following")}`, colour);
    else if (track.seen) tag(track, frame.width / px < NARROW_PX ? `${track.track}` : trackName(track), colour);
  }
  if (sketch) stroke(outline(sketch), FOLLOWED, 2, true);
}

/** @param {Track} track */
export function trackName({ track, label }) {
  return `${track} ${CLASSES.get(label) ?? label.slice(0, 24)}`.trim();
}

/**
 * @param {Track} track
 * @param {Frame} frame
 */
export function isInView({ box: [left, top, right, bottom] }, { width, height }) {
  return right > 0 && bottom > 0 && left < width && top < height;
}

/** @param {number[]} box */
function outline([left, top, right, bottom]) {
  const path = new Path2D();
  path.rect(left, top, right - left, bottom - top);
  return path;
}

/** @param {number} degrees */
function tan(degrees) {
  return Math.tan((degrees * Math.PI) / 180);
}
