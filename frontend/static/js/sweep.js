/** Makes the form of a run start a sweep, once a parameter is given several values. */

import { find, findAll } from "./dom.js";
import { t } from "./words.js";

const fields = find(document, "#sweep-fields", HTMLDetailsElement);
const start = find(document, "#start", HTMLButtonElement);

function update() {
  for (const group of findAll(fields, "[role=group]")) {
    const ticked = [...group.querySelectorAll("input")].filter((box) => box.checked);
    // A line each, since a value may hold a comma.
    find(group, "[type=hidden]", HTMLInputElement).value = ticked.map((box) => `${box.value}\n`).join("");
  }
  const varies = [...fields.querySelectorAll("input")].some(
    ({ name, value }) => (name.startsWith("vary.") && value) || (name === "repeats" && Number(value) > 1),
  );
  start.textContent = varies ? t("Start the sweep") : t("Start");
  if (varies) {
    Object.assign(start.dataset, { api: fields.dataset.sweeps, then: "/sweeps/{id}/" });
  } else {
    delete start.dataset.api;
    delete start.dataset.then;
  }
}

fields.addEventListener("input", update);
// The fields join the form only when they are asked for.
fields.addEventListener("toggle", () => fields.append(find(fields, "template", HTMLTemplateElement).content));
