/** The recipe beside a radargram: steps that can be set, switched off, moved and removed. */

import { control, smallButton } from "../controls.js";
import { findAll, make } from "../dom.js";
import { t } from "../words.js";

/**
 * @typedef {{step: string, enabled: boolean} & Record<string, any>} Step
 * @typedef {import("../controls.js").Setting & {kinds?: string[]}} Setting which only those kinds of its step use
 * @typedef {Record<string, {title: string, help: string, settings: Setting[], defaults: Step}>} Catalogue
 */

/**
 * @param {HTMLElement} list
 * @param {Step[]} steps is changed in place
 * @param {Catalogue} catalogue
 * @param {() => void} changed
 */
export function showSteps(list, steps, catalogue, changed) {
  /**
   * @param {number} from
   * @param {number} [to] removed if there is none
   */
  function move(from, to) {
    const pressed = document.activeElement?.ariaLabel;
    const [step] = steps.splice(from, 1);
    if (to !== undefined) steps.splice(Math.max(to, 0), 0, step);
    showSteps(list, steps, catalogue, changed);
    findAll(list, "button").find((button) => button.ariaLabel === pressed)?.focus();
    changed();
  }

  list.replaceChildren(
    ...steps.map((step, place) => {
      const { title, help, settings } = catalogue[step.step];
      const head = make("div", "step-head");
      head.append(
        control({ name: "enabled", title, help, kind: "boolean" }, step, changed),
        smallButton("↑", t("Move {title} up", { title }), () => move(place, place - 1)),
        smallButton("↓", t("Move {title} down", { title }), () => move(place, place + 1)),
        smallButton("×", t("Remove {title}", { title }), () => move(place)),
      );
      const body = make("div", "controls");
      const controls = settings.map((setting) => control(setting, step, changed));
      const hideUnused = () => settings.forEach(({ kinds }, at) => (controls[at].hidden = kinds?.includes(step.kind) === false));
      body.append(...controls);
      body.oninput = hideUnused;
      hideUnused();
      const row = make("li", "");
      row.append(head, body);
      return row;
    }),
  );
}
