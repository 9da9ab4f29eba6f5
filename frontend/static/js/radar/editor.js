/** The scene editor: a cross-section on one side, and its B-scan following on the other. */

import { call } from "../api.js";
import { control } from "../controls.js";
import { find, findAll, part, readJson } from "../dom.js";
import { bindActions, newestOnly } from "../newest.js";
import { draw } from "../plots.js";
import { spelled, t } from "../words.js";
import { bscanFigure } from "./bscan.js";
import { materialControls, partControls, surveyControls } from "./properties.js";
import { nameOf, rounded, Section } from "./section.js";

const SCENES = "/api/v1/scenes/";

/** @type {{scene: import("./section.js").Scene, dataset: string, item: string | null, pulses: string[]}} */
const page = readJson(part("editor-data"));
const { scene } = page;
const shown = { traces: null, without_direct_wave: true };
let saved = JSON.stringify(scene);

const simulate = newestOnly(async () => {
  const view = await call("POST", `${SCENES}simulate/`, { scene, ...shown, traces: shown.traces ?? 0 });
  await draw(part("bscan"), bscanFigure(view));
  part("notes").textContent = view.notes.join(" ");
}, part("status"));

const section = new Section(find(document, "#section", SVGSVGElement), scene, moved, showChoice);

function typed() {
  part("size").textContent = t("{width} m wide, {height} m high", { width: spelled(scene.width_m), height: spelled(scene.height_m) });
  section.draw();
  simulate();
}

function moved() {
  showChoice();
  typed();
}

function showChoice() {
  const { choice } = section;
  part("choice").textContent = choice ? nameOf(scene, choice) : t("Choose a shape or an antenna");
  part("part").replaceChildren(...(choice ? partControls(scene, choice, typed) : []));
  part("remove").hidden = !choice?.shape;
}

/** @param {string} shape */
function add(shape) {
  const cell = scene.dx_m;
  /** @param {number} metres */
  const snapped = (metres) => rounded(Math.max(1, Math.round(metres / cell)) * cell);
  const [x, y, r] = [scene.width_m / 2, scene.height_m / 2, Math.min(scene.width_m, scene.height_m) / 40].map(snapped);
  const [left, right, bottom, top] = [x - r, x + r, y - r, y + r].map(rounded);
  const outlines = {
    cylinder: { x_m: x, y_m: y, radius_m: r },
    box: { x0_m: left, y0_m: bottom, x1_m: right, y1_m: top },
    triangle: { corners_m: [[left, bottom], [right, bottom], [x, top]] },
  };
  scene.shapes.push({ shape, material: "pec", ...Reflect.get(outlines, shape) });
  section.choose(scene.shapes.at(-1));
  simulate();
}

function addMaterial() {
  const input = find(document, "#material-name", HTMLInputElement);
  const name = input.value.trim().replace(/\s+/g, "_");
  if (!name || ["pec", "free_space", ...scene.materials.map((one) => one.name)].includes(name)) return input.focus();
  input.value = "";
  scene.materials.push({ name, permittivity: 6, conductivity_s_per_m: 0, permeability: 1 });
  part("materials").replaceChildren(...materialControls(scene, typed));
  showChoice();
}

/** @returns {Promise<string>} the id of the saved file */
async function save() {
  const text = JSON.stringify(scene);
  const name = find(document, "#name", HTMLInputElement);
  if (page.item && text === saved && name.value === name.defaultValue) return page.item;
  const item = await call("POST", SCENES, { dataset: page.dataset, name: name.value, scene, replaces: page.item });
  [saved, page.item, name.value, name.defaultValue] = [text, item.id, item.name, item.name];
  history.replaceState(null, "", `/scenes/${item.id}/`);
  part("saved").textContent = t("Saved as {name}.", { name: item.name });
  return item.id;
}

/** @type {Record<string, () => Promise<unknown>>} */
const actions = {
  save,
  download: async () => location.assign(`/api/v1/items/${await save()}/file/`),
  async run() {
    const items = [await save()];
    await call("GET", `/api/v1/datasets/${page.dataset}/wait/`);
    const params = { traces: shown.traces ?? 0 };
    const run = await call("POST", "/api/v1/runs/", { operation: "radar.simulate", dataset: page.dataset, items, params });
    location.assign(`/runs/${run.id}/`);
  },
};

bindActions(actions);
for (const button of findAll(document, "[data-add]")) button.onclick = () => add(button.dataset.add ?? "");
part("add-material").onclick = addMaterial;
part("remove").onclick = () => {
  scene.shapes = scene.shapes.filter((shape) => shape !== section.choice);
  section.choose(undefined);
  simulate();
};
addEventListener("beforeunload", (event) => JSON.stringify(scene) === saved || event.preventDefault());

part("materials").replaceChildren(...materialControls(scene, typed));
part("survey").replaceChildren(...surveyControls(scene, page.pulses, typed));
part("shown").replaceChildren(
  control({ name: "traces", title: t("Traces"), kind: "integer", optional: true }, shown, simulate),
  control({ name: "without_direct_wave", title: t("Hide the direct wave"), kind: "boolean" }, shown, simulate),
);
moved();
