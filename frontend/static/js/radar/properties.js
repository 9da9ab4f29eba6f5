/** The numbers of a scene, as controls. */

import { control } from "../controls.js";
import { make } from "../dom.js";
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
  if (part.shape === "cylinder") controls.push(number(part, "radius_m", "Radius", "mm", 1000));
  if (part.shape) {
    const choices = [...scene.materials.map(({ name }) => name), "pec", "free_space"];
    const help = "pec is metal, and free_space is air.";
    controls.push(control({ name: "material", title: "Material", kind: "string", choices, help }, part, changed));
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
    number(material, "permittivity", "Permittivity", ""),
    number(material, "conductivity_s_per_m", "Conductivity", "S/m"),
    number(material, "permeability", "Permeability", ""),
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
    number(scene, "width_m", "Width"),
    number(scene, "height_m", "Height"),
    number(scene, "dx_m", "Cell width", "mm", 1000),
    number(scene, "dy_m", "Cell height", "mm", 1000),
    scene.iterations ? number(scene, "iterations", "Time steps", "") : number(scene, "time_window_s", "Time window", "ns", 1e9),
    number(scene.source_step_m, 0, "Source step", "mm", 1000),
    number(scene.receiver_step_m, 0, "Receiver step", "mm", 1000),
    ...scene.waveforms.flatMap((/** @type {Part} */ waveform) => [
      number(waveform, "frequency_hz", "Frequency", "MHz", 1e-6),
      control({ name: "kind", title: "Pulse", kind: "string", choices: pulses }, waveform, changed),
    ]),
  ];
}
