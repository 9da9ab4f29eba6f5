/** Small labelled controls for editors. */

import { make } from "./dom.js";
import { LANGUAGE, spelled, t } from "./words.js";

/**
 * @typedef {object} Setting
 * @property {string} name
 * @property {string} title
 * @property {string} kind a JSON Schema type
 * @property {string} [unit]
 * @property {string} [help]
 * @property {any[]} [choices]
 * @property {Record<string, string>} [names] what is shown for a choice, if not the choice itself
 * @property {number} [scale] what is shown for a value of 1, such as 1000 for metres in mm
 * @property {boolean} [optional] left empty, it is null
 */

/**
 * A control that edits `target[setting.name]`.
 * @param {Setting} setting
 * @param {Record<string, any>} target
 * @param {() => void} changed
 * @returns {HTMLElement}
 */
export function control(setting, target, changed) {
  const { name, title, kind, unit, help = "", choices = [], scale = 1, optional } = setting;
  const label = Object.assign(make("label", "control"), { title: help });
  const input = document.createElement(choices.length ? "select" : "input");
  /** @type {() => any} */
  let read = () => input.value;
  if (input instanceof HTMLSelectElement) {
    input.append(...choices.map((choice) => new Option(setting.names?.[choice] ?? choice, choice, false, choice === target[name])));
    read = () => choices[input.selectedIndex];
  } else if (kind === "boolean") {
    Object.assign(input, { type: "checkbox", checked: target[name] });
    read = () => input.checked;
  } else if (kind === "string") {
    input.value = target[name];
  } else {
    const shown = typeof target[name] === "number" ? Number((target[name] * scale).toPrecision(9)) : "";
    input.placeholder = optional ? t("auto") : "";
    if (kind === "integer" || LANGUAGE === "en") {
      Object.assign(input, { type: "number", step: kind === "integer" ? "1" : "any", value: shown });
    } else {
      // A number field follows the browser's language, and may drop a decimal comma.
      input.toggleAttribute("data-decimal");
      input.value = shown === "" ? "" : spelled(shown, { maximumFractionDigits: 20, useGrouping: false });
    }
    read = () => {
      const typed = Number(input.value.trim().replace(",", ".") || NaN);
      return Number.isFinite(typed) ? typed / scale : null;
    };
  }
  input.addEventListener("input", () => {
    if (read() === null && !optional) return; // still being typed
    target[name] = read();
    changed();
  });
  label.append(make("span", "", unit ? `${title} (${unit})` : title), input);
  return label;
}

/**
 * @param {string} text
 * @param {string} name what a screen reader calls it
 * @param {() => void} act
 * @returns {HTMLElement}
 */
export function smallButton(text, name, act) {
  return Object.assign(make("button", "small", text), { type: "button", ariaLabel: name, title: name, onclick: act });
}
