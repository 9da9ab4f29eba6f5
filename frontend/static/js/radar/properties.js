/** The numbers of a scene, as controls. */

import { control } from "../controls.js";
import { make } from "../dom.js";
import { t } from "../words.js";
import { pointsOf } from "./section.js";

/**
 * @typedef {import("./section.js").Part} Part
 * @typedef {import("./section.js").Scene} Scene
 * @typedef {(target: Part, name: string | number, title: string, unit?: string, scale?: number) => HTMLElement} NumberControl
 */

/**
 * @param {() => void} changed
 * @returns {NumberControl}
 */
function numbers(changed) {
  return (target, name, title, unit = "m", scale = 1) =>
    control({ name: String(name), title, unit, scale, kind: "number" }, target, changed);
}

/**
 * @param {Scene} scene
 * @param {Part} part
 * @param {() => void} changed
 * @returns {HTMLElement[]}
 */
export function partControls(scene, part, changed) {
  const number = numbers(changed);
  const points = pointsOf(part);
  const controls = points.flatMap(([owner, x, y], index) => {
    const which = points.length > 1 ? index + 1 : "";
    return [number(owner, x, `x${which}`), number(owner, y, `y${which}`)];
  });
  if (part.shape === "cylinder") controls.push(number(part, "radius_m", t("Radius"), "mm", 1000));
  if (part.shape) {
    const choices = [...scene.materials.map(({ name }) => name), "pec", "free_space"];
    const help = t("pec is metal, and free_space is air.");
    controls.push(control({ name: "material", title: t("Material"), kind: "string", choices, help }, part, changed));
  }
  return controls;
}

/**
 * @param {Scene} scene
 * @param {() => void} changed
 * @returns {HTMLElement[]}
 */
export function materialControls(scene, changed) {
  const number = numbers(changed);
  return scene.materials.flatMap((material) => [
    make("strong", "", material.name),
    number(material, "permittivity", t("Permittivity"), ""),
    number(material, "conductivity_s_per_m", t("Conductivity"), "S/m"),
    number(material, "permeability", t("Permeability"), ""),
  ]);
}

/**
 * @param {Scene} scene
 * @param {string[]} pulses the kinds of waveform
 * @param {() => void} changed
 * @returns {HTMLElement[]}
 */
export function surveyControls(scene, pulses, changed) {
  const number = numbers(changed);
  return [
    number(scene, "width_m", t("Width")),
    number(scene, "height_m", t("Height")),
    number(scene, "dx_m", t("Cell width"), "mm", 1000),
    number(scene, "dy_m", t("Cell height"), "mm", 1000),
    scene.iterations ? number(scene, "iterations", t("Time steps"), "") : number(scene, "time_window_s", t("Time window"), "ns", 1e9),
    number(scene.source_step_m, 0, t("Source step"), "mm", 1000),
    number(scene.receiver_step_m, 0, t("Receiver step"), "mm", 1000),
    ...scene.waveforms.flatMap((/** @type {Part} */ waveform) => [
      number(waveform, "frequency_hz", t("Frequency"), "MHz", 1e-6),
      control({ name: "kind", title: t("Pulse"), kind: "string", choices: pulses }, waveform, changed),
    ]),
  ];
}
