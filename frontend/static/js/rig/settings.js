/** The forms that change a rig. Each sends only what was edited, so it undoes no calibration. */

import { call } from "../api.js";
import { find } from "../dom.js";
import { bodyOf, reportTo } from "../forms.js";
import { spelled, t } from "../words.js";

/**
 * @import { Config, Link } from "./link.js"
 * @typedef {HTMLInputElement | HTMLSelectElement} Field
 */

const EVERY_DIGIT = { useGrouping: false, maximumFractionDigits: 20 };

/**
 * @param {HTMLFormElement} form
 * @returns {Field[]}
 */
function fieldsOf(form) {
  return [...form.elements].filter((one) => one instanceof HTMLInputElement || one instanceof HTMLSelectElement);
}

/** @param {Field} field */
function nameOf(field) {
  return field.name.replace("params.", "");
}

/**
 * @param {HTMLFormElement} form
 * @param {(edited: Field[]) => Promise<unknown>} save
 * @returns {Set<Field>} the fields that are edited and not yet saved
 */
function saveEdits(form, save) {
  /** @type {Set<Field>} */
  const edited = new Set();
  const output = find(form, "output", HTMLOutputElement);
  form.addEventListener("input", ({ target }) => {
    edited.add(/** @type {Field} */ (target));
    output.value = "";
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reportTo(form, async () => {
      await save([...edited]);
      edited.clear();
      output.value = t("Saved.");
    });
  });
  return edited;
}

/**
 * @param {Link} link
 * @param {string} rest
 */
export function keepSettings(link, rest) {
  const [settings, storing] = ["#settings", "#storing"].map((id) => find(document, id, HTMLFormElement));
  const world = document.querySelector("#world");

  /** @param {Field} field */
  function setting(field) {
    const value = bodyOf(settings).params[nameOf(field)] ?? "";
    return [nameOf(field), nameOf(field) === "classes" ? (value.match(/[^,\s]([^,]*[^,\s])?/g) ?? []) : value];
  }

  /** @param {Config | null} config */
  function show(config) {
    if (!config) return;
    for (const field of fieldsOf(settings)) {
      const value = config.settings[nameOf(field)];
      if (edited.has(field)) continue;
      field.value = "decimal" in field.dataset ? spelled(value, EVERY_DIGIT) : [value].flat().join(", ");
    }
    for (const box of storing.querySelectorAll("input")) box.checked = Reflect.get(config, box.name);
  }

  const edited = saveEdits(settings, (fields) => call("PATCH", rest, { settings: Object.fromEntries(fields.map(setting)) }));
  if (world instanceof HTMLFormElement) {
    saveEdits(world, (fields) => call("PATCH", rest, Object.fromEntries(fields.map((one) => [one.name, one.value || null]))));
  }
  for (const box of storing.querySelectorAll("input")) {
    box.onchange = () =>
      reportTo(storing, () =>
        call("PATCH", rest, { [box.name]: box.checked }).catch((error) => {
          box.checked = !box.checked;
          throw error;
        }),
      );
  }
  link.on("config", show);
}
