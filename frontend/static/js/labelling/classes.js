/** The panel of a column's classes: their keys, colours, counts and order. */

import { smallButton } from "../controls.js";
import { find, make, part } from "../dom.js";
import { spelled, t } from "../words.js";

/**
 * @typedef {object} Column
 * @property {string[]} classes
 * @property {boolean} ordered
 * @property {Record<string, number>} labelled
 * @property {Record<string, number>} counts
 */

/**
 * @typedef {object} Actions
 * @property {(value: string) => void} give
 * @property {(value: string) => void} list
 * @property {(change: (classes: string[]) => string[], ordered?: boolean) => void} arrange
 */

export const KEYS = [..."1234567890"];

/**
 * @param {string[]} classes
 * @returns {(value: string | null) => string} each class's colour
 */
export function palette(classes) {
  const series = getComputedStyle(document.body).getPropertyValue("--series").trim().split(/\s+/);
  const colours = series.slice(0, -1); // the last is grey, which means unlabelled here
  return (value) => colours[classes.indexOf(value ?? "") % colours.length] ?? "var(--line)";
}

/**
 * @param {Column} column
 * @param {Actions} actions
 * @param {boolean} editable
 */
export function showClasses({ classes, ordered, labelled }, actions, editable) {
  const colourOf = palette(classes);
  /** @type {(name: string, index: number) => HTMLElement} */
  const giver = (name, index) => {
    const give = Object.assign(make("button", "give"), { ariaLabel: t("Label as {name}", { name }), title: name, disabled: !editable });
    if (KEYS[index]) give.ariaKeyShortcuts = KEYS[index]; // which the stylesheet shows
    give.append(make("span", "", name));
    give.style.setProperty("--colour", colourOf(name));
    give.onclick = () => actions.give(name);
    return give;
  };
  const rows = classes.map((name, index) => {
    /** @param {string[]} all */
    const without = (all) => all.filter((one) => one !== name);
    const count = labelled[name] || !editable
      ? Object.assign(smallButton(spelled(labelled[name]), `${t("Show {name}", { name })}: ${spelled(labelled[name])}`, () => actions.list(name)), { className: "link" })
      : Object.assign(smallButton("×", t("Remove {name}", { name }), () => actions.arrange(without)), { className: "link" });
    /**
     * @param {string} sign
     * @param {string} title
     * @param {number} step
     */
    const mover = (sign, title, step) => {
      /** @param {string[]} all */
      const moved = (all) => {
        const rest = without(all);
        rest.splice(Math.max(0, all.indexOf(name) + step), 0, name);
        return rest;
      };
      const button = smallButton(sign, title, () => actions.arrange(moved, true));
      return Object.assign(button, { disabled: !(index + step in classes), hidden: !editable });
    };
    const row = make("li", "");
    row.append(giver(name, index), count, mover("↑", t("Move {name} earlier", { name }), -1), mover("↓", t("Move {name} later", { name }), 1));
    return row;
  });
  replaceButtons(part("classes"), rows);
  replaceButtons(part("nearby"), classes.map(giver)); // where the panel is not beside the grid
  part("class-names").replaceChildren(...classes.map((name) => new Option(name)));
  find(document, "#ordered", HTMLInputElement).checked = ordered;
}

/**
 * The keyboard's focus passes to the new button of the same name.
 * @param {HTMLElement} box
 * @param {HTMLElement[]} children
 */
export function replaceButtons(box, children) {
  /** @type {(button: Element | null) => string | null | undefined} less any count at its end */
  const nameOf = (button) => (button?.ariaLabel ?? button?.firstChild?.textContent)?.replace(/: [\d.,]+$/, "");
  const focused = box.contains(document.activeElement) && nameOf(document.activeElement);
  box.replaceChildren(...children);
  [...box.querySelectorAll("button")].find((one) => nameOf(one) === focused)?.focus();
}
