/** The sheet editor: the scan on one side, and its points, parcels and exports on the other. */

import { call } from "../api.js";
import { find, findAll, make, part, readJson } from "../dom.js";
import { bindActions, newestOnly } from "../newest.js";
import { L } from "../tiles.js";
import { t } from "../words.js";
import { bindKeys } from "./keys.js";
import { readNumber } from "./numbers.js";
import { input, showValue } from "./panel.js";
import { Parcels } from "./parcels.js";
import { Points } from "./points.js";
import { Store } from "./store.js";
import { systemField } from "./systems.js";
import { toLeaflet, View } from "./view.js";

const page = readJson(part("editor-data"));
const store = new Store(page);
const view = new View(part("map"));
const hull = L.polyline([], { className: "hull", dashArray: "6 6", interactive: false }).addTo(view.map);
const tools = { points: new Points(store, view), parcels: new Parcels(store, view) };
const { points, parcels } = tools;
const transform = find(document, "#transform", HTMLSelectElement);
const common = find(document, "#common", HTMLTextAreaElement);
const showSystem = systemField("crs", (crs) => store.change((sheet) => (sheet.crs = crs)));
const showExportSystem = systemField("export-crs", chooseExportSystem);
let assessed = "";

/** @param {string} id */
const chosenIn = (id) => find(document, `#${id}`, HTMLSelectElement).value;
const tool = () => (parcels.active ? parcels : points);
const steps = () => parcels.steps ?? store;

/** @param {string} crs Common points end in the system that they were pasted for, so they go with it. */
function chooseExportSystem(crs) {
  const { export_crs: before, common_points: pasted } = store.sheet;
  const stale = Boolean(before && before !== crs && pasted.trim());
  store.change((sheet) => Object.assign(sheet, { export_crs: crs, common_points: stale ? "" : pasted }));
  part("common-cleared").textContent = stale ? t("The common points were for {system}, so they were cleared. Undo brings both back.", { system: before }) : "";
}

const assess = newestOnly(async () => {
  const asked = JSON.stringify(store.sheet);
  if (asked === assessed) return;
  part("verdict").ariaBusy = "true";
  const fit = await call("POST", `${store.url}fit/`, { sheet: store.sheet }).finally(() => (part("verdict").ariaBusy = null));
  if (asked !== JSON.stringify(store.sheet)) return;
  assessed = asked;
  showFit(fit);
}, part("status"));

/** @param {any} fit */
function showFit(fit) {
  points.residuals = new Map(fit.residuals.map((/** @type {{name: string}} */ one) => [one.name, one]));
  hull.setLatLngs(fit.hull.map(toLeaflet));
  points.interpolates = fit.interpolates;
  parcels.measures = new Map(store.sheet.parcels.map(({ rings }, index) => [String(rings), fit.parcels[index]]));
  part("verdict").hidden = !fit.summary;
  part("verdict").className = `notice ${!fit.transform ? "bad" : fit.passed === false || fit.warnings.length ? "warn" : ""}`;
  part("summary").textContent = fit.summary;
  part("swap").hidden = !fit.swapped;
  const badge = { className: `badge ${fit.passed ? "succeeded" : "failed"}`, textContent: fit.passed ? t("Pass") : t("Fail") };
  Object.assign(part("passed"), badge, { hidden: fit.passed === null });
  part("warnings").replaceChildren(...fit.warnings.map((/** @type {string} */ text) => make("li", "", text)));
  part("datum").textContent = fit.datum;
  part("datum-wgs84").textContent = fit.datum_wgs84 && `${t("For GeoJSON.")} ${fit.datum_wgs84}`;
  for (const unit of findAll(document, "[data-unit]")) unit.textContent = fit.unit;
  for (const button of findAll(document, "[data-needs-fit]")) button.toggleAttribute("disabled", !fit.transform);
  part("geotiff").classList.toggle("primary", Boolean(fit.transform));
  showSystem(fit.crs_title);
  showExportSystem(fit.export_crs_title);
  points.show();
  parcels.show();
}

function showSettings() {
  const { sheet } = store;
  showValue(transform, sheet.transform);
  showValue(input("tolerance"), sheet.tolerance);
  showValue(common, sheet.common_points);
  if (sheet.common_points) part("common-cleared").textContent = "";
  part("undo").toggleAttribute("disabled", !steps().past.length);
  part("redo").toggleAttribute("disabled", !steps().future.length);
}

function showTab() {
  const tab = ["parcels", "export"].find((name) => location.hash === `#${name}`) ?? "points";
  for (const link of findAll(document, "[data-tab]")) {
    link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
    part(`${link.dataset.tab}-panel`).hidden = link.dataset.tab !== tab;
  }
  [points.active, parcels.active] = [tab === "points", tab !== "points"];
  store.show();
}

/**
 * Fetched first, so that a refusal shows on this page and not in a file.
 * @param {string} path below the sheet's address
 */
async function download(path) {
  await store.save();
  const response = await fetch(store.url + path);
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  const name = /filename(?:\*=utf-8''(.*)|="(.*)")/.exec(response.headers.get("Content-Disposition") ?? "") ?? [];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name[2] ?? decodeURIComponent(name[1]) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

bindActions({
  find: () => points.findCrosses(),
  take: () => points.take(chosenIn("point-file")),
  theirs: () => store.settle(false),
  mine: () => store.settle(true),
  parcels: () => download(`parcels/?form=${chosenIn("parcel-form")}`),
  points: () => download(`points/?form=${chosenIn("point-form")}`),
  document: () => download("document/"),
  report: () => store.save().then(() => location.assign(page.report)),
  async geotiff() {
    await store.save();
    const run = await call("POST", `${store.url}geotiff/`, { revision: store.revision });
    location.assign(`/runs/${run.id}/`);
  },
});
part("undo").onclick = () => steps().undo();
part("redo").onclick = () => steps().redo();
part("swap").onclick = () => points.swapAxes();
part("refill").onclick = points.fill;
transform.onchange = () => store.change((sheet) => (sheet.transform = transform.value));
common.onchange = () => store.change((sheet) => (sheet.common_points = common.value));
input("tolerance").onchange = () => {
  const tolerance = readNumber(input("tolerance"));
  if (tolerance !== null && tolerance <= 0) input("tolerance").setCustomValidity(t("Type a length above zero."));
  if (input("tolerance").reportValidity()) store.change((sheet) => (sheet.tolerance = tolerance));
};
view.onPlace = (/** @type {import("./store.js").Place} */ place, /** @type {boolean} */ free) => store.editable && tool().place(place, free);
view.onRelease = () => store.show();

addEventListener("hashchange", showTab);
bindKeys({
  undo: () => steps().undo(),
  redo: () => steps().redo(),
  remove: () => tool().remove(),
  cancel: () => tool().cancel(),
  isDrawing: () => Boolean(parcels.steps),
});

if (!store.editable) for (const field of findAll(document, ".side :is(input, textarea, #transform)")) field.toggleAttribute("disabled", true);
store.listeners.push(() => points.show(), () => parcels.show(), showSettings, assess);
showTab();
newestOnly(async () => {
  const pyramid = await call("GET", `${store.url}tiles/`).finally(() => (part("preparing").hidden = true));
  view.showScan(store.url, pyramid);
  part("scan-notes").textContent = pyramid.notes.join(" ");
  points.show();
}, part("scan-fault"))();
