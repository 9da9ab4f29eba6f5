/** A progress bar with a message and the time left. */

import { find } from "./dom.js";
import { percent, t } from "./words.js";

export class Progress {
  /** @param {HTMLElement} root holds a `.progress` element */
  constructor(root) {
    this.element = find(root, ".progress", HTMLElement);
    this.bar = find(this.element, "progress", HTMLProgressElement);
    this.words = find(this.element, "span", HTMLElement);
    /** @type {{time: number, fraction: number} | undefined} */
    this.first = undefined;
  }

  /**
   * @param {number} fraction
   * @param {string} message
   */
  show(fraction, message) {
    const time = performance.now() / 1000;
    this.first ??= { time, fraction };
    const spent = time - this.first.time;
    const gained = fraction - this.first.fraction;
    const left = spent > 2 && gained > 0 ? (spent / gained) * (1 - fraction) : 0;
    const span = left > 90 ? t("about {n} min left", { n: Math.round(left / 60) }) : t("about {n} s left", { n: Math.ceil(left) });
    this.element.hidden = false;
    this.bar.value = fraction;
    this.words.textContent = `${percent(Math.floor(100 * fraction) / 100)} · ${message}${left ? ` · ${span}` : ""}`;
  }

  hide() {
    this.element.hidden = true;
    this.first = undefined;
  }
}
