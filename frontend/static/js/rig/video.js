/** Live video on a canvas: always the newest frame, and acknowledged once it is drawn. */

import { drawMarks } from "./marks.js";

/** @import { Frame, Link } from "./link.js" */

const STALE_S = 1.5;
const WIDEST = 1280; // canvas pixels; more would cost time and show nothing new

export class Video {
  /** @type {Frame | null} the one on screen */
  frame = null;
  /** @type {number[] | null} the box that is being drawn, in the frame's pixels */
  sketch = null;
  /** Whether the picture stands still, under the operator's finger. */
  held = false;
  /** @type {((frame: Frame) => void)[]} */
  whenDrawn = [];
  /** @type {ImageBitmap | null} */
  #bitmap = null;
  /** @type {(Frame & {jpeg: BlobPart}) | null} */
  #newest = null;
  #busy = false;
  #freshMs = -Infinity;
  #cssWidth = 640;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Link} link
   */
  constructor(canvas, link) {
    this.canvas = canvas;
    this.link = link;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    link.on("frame", (frame) => {
      this.#newest = frame;
      this.#show();
    });
    // A hidden tab acknowledges nothing, so the server sends it nothing.
    document.addEventListener("visibilitychange", () => this.#show());
    new ResizeObserver(([{ contentRect }]) => {
      this.#cssWidth = contentRect.width || this.#cssWidth;
      this.paint();
    }).observe(canvas);
  }

  /** The seconds since the picture was last live, or 0 while it is. */
  get staleS() {
    const ageS = (performance.now() - this.#freshMs) / 1000;
    return ageS > STALE_S ? ageS : 0;
  }

  async #show() {
    if (this.#busy) return;
    this.#busy = true;
    while (this.#newest && !document.hidden) {
      const frame = this.#newest;
      this.#newest = null;
      const jpeg = new Blob([frame.jpeg], { type: "image/jpeg" });
      // A frame that cannot be decoded is passed over, and the picture goes stale.
      const bitmap = await createImageBitmap(jpeg).catch(() => null);
      if (bitmap) this.#take(frame, bitmap);
      this.link.acknowledge(frame.number);
    }
    this.#busy = false;
  }

  /**
   * @param {Frame} frame
   * @param {ImageBitmap} bitmap
   */
  #take(frame, bitmap) {
    // A frame that queued on a slow link is old on arrival.
    const lagS = Math.max((this.link.timeS ?? 0) - frame.time_s, 0);
    this.#freshMs = performance.now() - 1000 * lagS;
    if (this.held) return bitmap.close();
    this.#bitmap?.close();
    [this.frame, this.#bitmap] = [frame, bitmap];
    this.paint();
    for (const listener of this.whenDrawn) listener(frame);
  }

  paint() {
    const { canvas, context, frame } = this;
    if (!frame || !this.#bitmap) return;
    const wanted = Math.min(this.#cssWidth * devicePixelRatio, WIDEST);
    const scale = Math.min(wanted / frame.width, WIDEST / frame.height);
    const [width, height] = [frame.width, frame.height].map((side) => Math.ceil(side * scale));
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      document.body.style.setProperty("--aspect", `${Math.max(frame.width / frame.height, 0.5)}`);
    }
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.drawImage(this.#bitmap, 0, 0, frame.width, frame.height);
    drawMarks(context, frame, this.link.config?.settings, this.sketch, frame.width / this.#cssWidth);
  }
}
