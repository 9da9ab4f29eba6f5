/** The radargram viewer: a B-scan, the trace under the cursor, and the recipe that shapes both. */

import { call } from "../api.js";
import { control } from "../controls.js";
import { find, part, readJson } from "../dom.js";
import { bindActions, newestOnly } from "../newest.js";
import { draw } from "../plots.js";
import { t } from "../words.js";
import { bscanFigure } from "./bscan.js";
import { Detections } from "./detections.js";
import { Picks } from "./picks.js";
import { showSteps } from "./steps.js";

/**
 * @typedef {import("./steps.js").Step} Step
 * @typedef {{positions?: number[], times_ns?: number[]}} Zoom
 */

/**
 * @type {{item: string, series: string[], dataset: string, catalogue: import("./steps.js").Catalogue, recipes: Record<string, Step[]>,
 *   reading: import("../controls.js").Setting[], line: {steps: Step[]} & Record<string, any>}}
 */
const page = readJson(part("viewer-data"));
const { line } = page;
const url = `/api/v1/radargrams/${page.item}/`;
/** @type {Record<"position" | "time_ns" | "radius_m" | "velocity_m_per_ns", number | null>} */
const cursor = { position: null, time_ns: null, radius_m: 0, velocity_m_per_ns: null };
const look = { contrast: 99.5 };
/** @type {Zoom} */
let zoom = {};
/** @type {import("./bscan.js").View | undefined} */
let view;
let listening = false;

const picks = new Picks(page.item, part("picks"), drawBscan);
const detections = new Detections(url);

const loadView = newestOnly(async () => {
  const columns = Math.round(part("bscan").clientWidth);
  const [asked, before] = [JSON.stringify(line), view?.file_axes];
  view = await call("POST", `${url}view/`, { line, ...zoom, ...look, columns });
  remember(asked);
  if (view && before && JSON.stringify(before) !== JSON.stringify(view.file_axes)) axesChanged(before, view.file_axes);
  part("notes").textContent = view?.notes.join(" ") ?? "";
  await drawBscan();
  loadTrace();
}, part("status"));

const loadTrace = newestOnly(async () => {
  const trace = await call("POST", `${url}trace/`, { line, position: cursor.position });
  const [early, late] = zoom.times_ns ?? view?.times_ns ?? [];
  const thin = { mode: "lines", line: { width: 1.2 } };
  part("trace-name").textContent = t("Trace {number}", { number: trace.number });
  draw(part("ascan"), {
    data: [{ ...thin, x: trace.amplitudes, y: trace.times_ns }],
    layout: { height: 480, xaxis: { title: { text: t("Amplitude") }, nticks: 3 }, yaxis: { range: [late, early] } },
  });
  draw(part("spectrum"), {
    data: [{ ...thin, x: trace.frequencies_mhz, y: trace.spectrum, fill: "tozeroy" }],
    layout: { height: 190, xaxis: { title: { text: t("Frequency (MHz)") } }, yaxis: { title: { text: t("Relative") } } },
  });
}, part("trace-status"));

async function drawBscan() {
  if (!view) return;
  const figure = bscanFigure(view, zoom.positions, zoom.times_ns);
  const marker = { symbol: "cross-thin", size: 18, line: { color: "#56b4e9", width: 2 } };
  figure.data.push(...detections.traces(view.file_axes, line.channel ?? 0));
  figure.data.push(...picks.traces(view.file_axes, line.channel ?? 0), { x: [cursor.position], y: [cursor.time_ns], mode: "markers", marker, hoverinfo: "skip" });
  /** @type {any} */
  const plot = part("bscan");
  await draw(plot, figure, { doubleClick: "autosize", modeBarButtons: [["toImage", "zoom2d", "pan2d", "autoScale2d"]] });
  if (listening) return;
  listening = true;
  plot.on("plotly_click", (/** @type {{points: {x: number, y: number}[]}} */ { points: [{ x, y }] }) => {
    Object.assign(cursor, { position: Number(x.toPrecision(7)), time_ns: Number(y.toPrecision(5)) });
    showCursor();
    cursorMoved();
  });
  plot.on("plotly_relayout", (/** @type {Record<string, any>} */ change) => {
    if (!Object.keys(change).some((key) => key.includes("range"))) return;
    const { xaxis, yaxis } = plot.layout;
    zoom = change["xaxis.autorange"] ? {} : { positions: [...xaxis.range], times_ns: yaxis.range.toReversed() };
    loadView();
  });
}

function cursorMoved() {
  drawBscan();
  loadTrace();
  if (cursor.velocity_m_per_ns && cursor.time_ns !== null) drawCurve();
}

/** With a velocity, the curve goes through the cursor. Without, the cursor goes to the fit's apex. */
async function fit() {
  const found = await call("POST", `${url}hyperbola/`, { line, ...cursor });
  part("fit").textContent = found.summary;
  if (found.quality !== null) {
    [found.position, found.time_ns] = [found.position.toFixed(4), found.time_ns.toFixed(3)].map(Number);
    Object.assign(cursor, { position: found.position, time_ns: found.time_ns });
    showCursor();
    loadTrace();
  }
  picks.fit = found;
  await drawBscan();
}

const drawCurve = newestOnly(fit, part("cursor-status"));

function showCursor() {
  part("cursor").replaceChildren(
    control({ name: "position", title: t("Position"), kind: "number", optional: true }, cursor, cursorMoved),
    control({ name: "time_ns", title: t("Time"), unit: "ns", kind: "number", optional: true }, cursor, cursorMoved),
    control({ name: "radius_m", title: t("Pipe radius"), unit: "mm", scale: 1000, kind: "number" }, cursor, () => {
      forgetFit();
      cursorMoved();
    }),
    control({ name: "velocity_m_per_ns", title: t("Velocity"), unit: "m/ns", kind: "number", optional: true }, cursor, cursorMoved),
  );
}

/**
 * The address keeps the last settings that worked, and carries them on to the next line.
 * @param {string} settings
 */
function remember(settings) {
  const query = `?${new URLSearchParams({ line: settings })}`;
  history.replaceState(null, "", query);
  for (const link of document.querySelectorAll("a[rel]")) Object.assign(link, { search: query });
}

/**
 * Keeps the cursor on the same sample of the file, and shows the whole line again.
 * @param {import("./bscan.js").View["file_axes"]} old
 * @param {import("./bscan.js").View["file_axes"]} now
 */
function axesChanged(old, now) {
  const { position, time_ns: time } = cursor;
  if (position !== null) cursor.position = now.position + ((position - old.position) / old.step) * now.step;
  if (time !== null) cursor.time_ns = now.time_ns + ((time - old.time_ns) / old.dt_ns) * now.dt_ns;
  showCursor();
  if (!zoom.positions) return;
  zoom = {};
  loadView();
}

function forgetFit() {
  picks.fit = undefined;
  part("fit").textContent = "";
}

function lineChanged() {
  forgetFit();
  loadView();
}

/** @param {Step[]} steps */
function setSteps(steps) {
  line.steps = structuredClone(steps);
  showSteps(part("steps"), line.steps, page.catalogue, lineChanged);
  lineChanged();
}

/** @param {string[]} items all of the dataset if there are none */
async function process(items) {
  await call("GET", `/api/v1/datasets/${page.dataset}/wait/`);
  const params = { ...line, export: "all" };
  const run = await call("POST", "/api/v1/runs/", { operation: "radar.process", dataset: page.dataset, items, params });
  location.assign(`/runs/${run.id}/`);
}

/** @type {Record<string, () => Promise<unknown>>} */
const actions = {
  export: () => process(page.series),
  all: () => process([]),
  pick: () => picks.add(line, cursor, find(document, "#note", HTMLInputElement)),
  fit,
  async detect() {
    const model = find(document, "#detector", HTMLSelectElement).value;
    if (view) await detections.load(model, line.channel ?? 0, view).finally(drawBscan);
  },
  async recipe() {
    const name = find(document, "#recipe-name", HTMLInputElement).value;
    const item = await call("POST", `${url}recipe/`, { name, steps: line.steps });
    part("saved").textContent = t("Saved as {name}.", { name: item.name });
  },
};

bindActions(actions);
const newStep = find(document, "#new-step", HTMLSelectElement);
part("add-step").onclick = () => setSteps([...line.steps, page.catalogue[newStep.value].defaults]);
const recipe = find(document, "#recipe", HTMLSelectElement);
part("use-recipe").onclick = () => setSteps(page.recipes[recipe.value]);
part("reading").prepend(
  ...page.reading.map((setting) => control(setting, line, lineChanged)),
  control({ name: "contrast", title: t("Clip at"), unit: t("percentile"), kind: "number" }, look, loadView),
);
const empty = find(document, "#empty", HTMLSelectElement);
empty.value = line.empty ?? "";
empty.onchange = () => {
  line.empty = empty.value || null;
  lineChanged();
};
showCursor();
setSteps(line.steps);
picks.load();
