/** Choosing a subject on the picture: a click, a box dragged around it, or a key for the middle. */

import { isShortcut } from "./jog.js";

/** @import { Video } from "./video.js" */

const CLICK_PX = 10; // a finger wanders this far in a tap
// The rig remembers its frames for a little longer than this.
const HOLD_MS = 3000;
const KEYED_BOX = [0.44, 0.4, 0.56, 0.6]; // shares of the picture

/**
 * The picture stands still while it is pressed, so a command names the frame that was aimed at.
 * @param {Video} video
 * @param {() => boolean} mayAim
 */
export function acceptPointing(video, mayAim) {
  const { canvas, link } = video;
  /** @type {PointerEvent | null} */
  let start = null;
  let timer = 0;

  /**
   * @param {PointerEvent} event
   * @returns {number[]} in the frame's pixels
   */
  function place(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    /** @param {number} share */
    const inside = (share) => Math.min(Math.max(share, 0), 1);
    return [
      inside((event.clientX - left) / width) * (video.frame?.width ?? 0),
      inside((event.clientY - top) / height) * (video.frame?.height ?? 0),
    ];
  }

  /**
   * @param {PointerEvent} from
   * @param {PointerEvent} to
   * @returns {number[] | null} nothing for a click
   */
  function box(from, to) {
    if (Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) < CLICK_PX) return null;
    const [[x0, y0], [x1, y1]] = [place(from), place(to)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  function end() {
    clearTimeout(timer);
    [start, video.sketch, video.held] = [null, null, false];
    video.paint();
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (start || event.button || !mayAim()) return;
    [start, video.held] = [event, true];
    timer = setTimeout(() => (video.held = false), HOLD_MS);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (start?.pointerId !== event.pointerId) return;
    video.sketch = box(start, event);
    video.paint();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (start?.pointerId !== event.pointerId) return;
    const [frame, drawn, [x, y]] = [video.frame?.number, box(start, event), place(start)];
    if (drawn) link.command("pick_box", { frame, box: drawn });
    else link.command("pick", { frame, x, y });
    end();
  });
  canvas.addEventListener("pointercancel", end);
  addEventListener("keydown", (event) => {
    if (event.key.toLowerCase() !== "b" || event.repeat || !isShortcut(event) || !mayAim() || !video.frame) return;
    const { number, width, height } = video.frame;
    link.command("pick_box", { frame: number, box: KEYED_BOX.map((share, side) => share * (side % 2 ? height : width)) });
  });
}
