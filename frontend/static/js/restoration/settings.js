/** The viewer's form: sliders tied to their boxes, and only the fields that the method uses. */

import { find, findAll, part } from "../dom.js";
import { bodyOf } from "../forms.js";
import { spelled } from "../words.js";

/** @type {Record<string, {usual: number, most: number}>} each blur's size in px, for its slider */
const SIZES = { motion: { usual: 9, most: 40 }, defocus: { usual: 3, most: 15 }, gaussian_blur: { usual: 1.5, most: 8 } };

/**
 * @param {HTMLInputElement} box
 * @param {number} value
 */
function put(box, value) {
  box.value = "decimal" in box.dataset ? spelled(value, { useGrouping: false }) : String(value);
}

export class Settings {
  /** @type {Record<string, any>} what the diagnosis found, where an empty field's slider rests */
  estimates = {};
  onChange = () => {};

  /**
   * @param {HTMLFormElement} form
   * @param {{deblurring: string[], withoutSigma: string[]}} methods
   */
  constructor(form, methods) {
    this.form = form;
    this.methods = methods;
    form.addEventListener("input", ({ target }) => {
      if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) this.take(target);
    });
    // Enter in a box would press the first button, and start a run.
    form.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
    });
    part("automatic").onclick = () => {
      for (const name of ["sigma", "blur", "blur_px", "angle_deg", "kernel"]) this.field(name).value = "";
      this.field("strength").value = "1";
      this.field("method").value = "auto";
      this.take(this.field("method"));
    };
    this.arrange();
  }

  /**
   * @param {string} name
   * @returns {HTMLInputElement} or a select, which has all that is used of it
   */
  field(name) {
    return /** @type {HTMLInputElement} */ (part(`param-${name}`));
  }

  /** @returns {Record<string, string>} as a run takes them */
  get params() {
    return bodyOf(this.form).params;
  }

  /** @param {HTMLInputElement | HTMLSelectElement} input that the user changed */
  take(input) {
    const box = input.type === "range" ? input.nextElementSibling : input;
    if (box !== input && box instanceof HTMLInputElement) put(box, Number(input.value));
    const [blur, size, angle] = ["blur", "blur_px", "angle_deg"].map((name) => this.field(name));
    // Given only σ, the automatic method would denoise, and no longer undo the blur that it found.
    if (box === this.field("sigma") && this.estimates.blur && this.field("method").value === "auto") {
      this.field("method").value = "neural_deconvolution";
    }
    // A blur is set whole: the first touch of any part fills in the rest from the estimate.
    if (box === blur) size.value = angle.value = "";
    if (!blur.value && (box === size || box === angle) && input.value) {
      blur.value = box === angle ? "motion" : (this.estimates.blur ?? "motion");
    }
    if (blur.value) {
      const estimated = blur.value === this.estimates.blur;
      if (box !== size && !size.value) put(size, estimated ? this.estimates.blur_px : SIZES[blur.value].usual);
      if (box !== angle && !angle.value) put(angle, this.estimates.angle_deg ?? 0);
    }
    this.arrange();
    this.onChange();
  }

  /** A disabled field is not sent, and keeps its value for when it is used again. */
  arrange() {
    const [method, blur, kernel] = ["method", "blur", "kernel"].map((name) => this.field(name).value);
    const deblurs = this.methods.deblurring.includes(method);
    const shaped = deblurs && !kernel;
    const shape = blur || (this.estimates.blur ?? "motion");
    this.field("blur_px").previousElementSibling?.setAttribute("max", `${SIZES[shape].most}`);
    const used = {
      sigma: !this.methods.withoutSigma.includes(method),
      kernel: deblurs,
      linear_light: deblurs,
      blur: shaped,
      blur_px: shaped,
      angle_deg: shaped && shape === "motion",
    };
    for (const [name, isUsed] of Object.entries(used)) {
      this.field(name).disabled = !isUsed;
      this.field(name).closest(".field")?.toggleAttribute("hidden", !isUsed);
    }
    for (const slider of findAll(this.form, ".slider")) {
      const box = find(slider, "[name]", HTMLInputElement);
      const resting = this.estimates[box.name.replace("params.", "")] ?? (box.name === "params.strength" ? 1 : 0);
      find(slider, "[type=range]", HTMLInputElement).value = box.value.replace(",", ".") || resting;
    }
  }
}
