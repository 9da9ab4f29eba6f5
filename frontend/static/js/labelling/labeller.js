/** The labeller: joins the grid, the classes and the timeline to the keyboard and the API. */

import { find, part } from "../dom.js";
import { spelled, t, tn } from "../words.js";
import { KEYS, palette, showClasses } from "./classes.js";
import { showFilters, watchFilters } from "./filters.js";
import { Grid } from "./grid.js";
import { dialog, showLarge } from "./large.js";
import { PAGE, Session } from "./session.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./grid.js").Cell} Cell */

// The counts and the timeline catch up when the typing pauses.
const PAUSE_MS = 300;

const session = new Session();
const grid = new Grid(part("grid"), () => showLarge(grid.cells[grid.at], column.classes));
const timeline = new Timeline(part("lanes"), narrow);
const newClass = find(document, "#new-class input", HTMLInputElement);
const rangeClass = find(document, "#range-class", HTMLInputElement);
/** @type {import("./classes.js").Column} */
let column = { classes: [], ordered: false, labelled: {}, counts: {} };
/** @type {import("./timeline.js").Lane[]} */
let lanes = [];
let catchingUp = 0;
let loads = 0;

/** The files of this page that the filter still lets through. The others stay until it turns. */
const kept = () => grid.cells.filter((cell) => session.keeps(cell)).length;
const matching = () => session.count - grid.cells.length + kept();
const hasNext = () => session.offset + grid.cells.length < session.count;
const focusGrid = () => (dialog.open ? dialog : grid.list).focus({ preventScroll: true });

function draw() {
  const { filter, editable, offset, count } = session;
  const { all = 0, unlabelled = 0, suggested, disputed } = column.counts;
  grid.paint(palette(column.classes));
  grid.moved();
  part("progress").textContent = t("{done} of {all} labelled in {column}", { done: spelled(all - unlabelled), all: spelled(all), column: session.column });
  part("label-range").textContent = tn("Label {count} file", "Label {count} files", matching());
  part("accept-count").textContent = tn("Accept for {count} file", "Accept for {count} files", matching());
  part("accept-all").hidden = !editable || filter.show !== "suggested";
  part("accept").hidden = part("discard").hidden = !editable || !(suggested || disputed);
  part("nothing").hidden = count > 0;
  part("place").textContent = count ? t("{first} to {last} of {all}", { first: spelled(offset + 1), last: spelled(offset + grid.cells.length), all: spelled(count) }) : "";
  part("previous").hidden = !offset;
  part("next").hidden = !hasNext();
}

function drawFilters() {
  showFilters(session.filter, column.counts, lanes.map(({ site }) => site), narrow);
  timeline.mark(session.filter);
}

async function readSummary() {
  [column, { lanes }] = await Promise.all([session.get("classes"), session.get("timeline")]);
  showClasses(column, { give, arrange, list: (having) => narrow({ show: "all", having, min_confidence: undefined }) }, session.editable);
  part("dated").hidden = !lanes.length;
  timeline.draw(lanes, palette(column.classes), session.filter);
  drawFilters();
  draw();
}

/**
 * Reads the page again. Until then keys give no label, since it would go to a file not yet seen.
 * @param {() => Promise<unknown>} [first] what to do before
 * @param {number} [at] where the cursor goes
 */
function reload(first, at = grid.at) {
  grid.list.ariaBusy = String(++loads > 0);
  return session.inTurn(async () => {
    try {
      if (first) await first().then(readSummary);
      grid.fill(await session.page(), at);
      draw();
    } finally {
      grid.list.ariaBusy = String(--loads > 0);
    }
  });
}

/** @param {import("./session.js").Filter} change */
function narrow(change) {
  const filter = Object.assign(session.filter, change);
  // Whichever end was set last wins, so that the next range can be typed from its start.
  if (filter.first_day && filter.last_day && filter.first_day > filter.last_day && change.first_day) filter.last_day = undefined;
  session.offset = 0;
  drawFilters();
  reload(undefined, 0);
}

/**
 * @param {number} way 1 or -1
 * @param {number} [at]
 */
async function turn(way, at = 0) {
  if (loads || (way > 0 ? !hasNext() : !session.offset)) return;
  session.offset = way > 0 ? session.offset + kept() : Math.max(0, session.offset - PAGE);
  await reload(undefined, at);
  grid.goTo(grid.at);
}

/**
 * @param {number} index
 * @param {boolean} [extend]
 */
function move(index, extend = false) {
  if (!extend && index >= grid.cells.length && grid.following === grid.cells.length && hasNext()) turn(1);
  else if (!extend && index < 0 && !grid.at && session.offset) turn(-1, Math.min(PAGE, session.offset) - 1);
  else grid.goTo(index, extend);
}

/**
 * Shows the change at once, and saves it behind the typing. If that fails, the page is read again.
 * @param {Cell[]} cells
 * @param {(cell: Cell) => Partial<Cell>} changed
 * @param {string} path
 * @param {object} body
 */
function edit(cells, changed, path, body) {
  focusGrid();
  if (!session.editable || loads || !cells.length) return;
  for (const cell of cells) Object.assign(cell, changed(cell));
  session.unsaved += 1;
  session.inTurn(async () => {
    try {
      const { count } = await session.post(path, { items: cells.map(({ id }) => id), ...body });
      if (count < cells.length) reload(); // someone else was there first
    } catch (error) {
      reload();
      throw error;
    } finally {
      session.unsaved -= 1;
    }
  });
  clearTimeout(catchingUp);
  catchingUp = setTimeout(() => session.inTurn(readSummary), PAUSE_MS);
  draw();
  move(grid.following);
}

/** @param {string} value empty takes the label away */
function give(value) {
  edit(grid.chosen, () => ({ value: value || null, origin: "person" }), "labels", { value });
}

/** A label is replaced only when its file is chosen alone, or in the view of such files. */
function accept() {
  const offered = grid.chosen.filter(({ value, suggested }) => suggested && suggested !== value);
  const meant = grid.chosen.length === 1 || session.filter.show === "disputed";
  const cells = offered.filter(({ value }) => meant || !value);
  const replace = cells.some(({ value }) => value);
  edit(cells, ({ suggested }) => ({ value: suggested, origin: "accepted" }), "accept", { replace });
}

/** @type {import("./classes.js").Actions["arrange"]} */
function arrange(change, ordered) {
  reload(() => session.post("classes", { classes: change(column.classes), ordered: ordered ?? column.ordered }));
}

function undo() {
  if (session.editable) reload(() => session.post("undo", {}));
  focusGrid();
}

function toggleLarge() {
  if (dialog.open) return dialog.close();
  dialog.showModal();
  focusGrid();
  grid.moved();
}

/** @param {"first_day" | "last_day"} end */
function cutAt(end) {
  const day = grid.cells[grid.at]?.time?.slice(0, 10);
  if (day) narrow({ [end]: day });
}

/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const STROKES = {
  ArrowLeft: ({ shiftKey }) => move(grid.at - 1, shiftKey),
  ArrowRight: ({ shiftKey }) => move(grid.at + 1, shiftKey),
  ArrowUp: ({ shiftKey }) => move(grid.at - grid.across, shiftKey),
  ArrowDown: ({ shiftKey }) => move(grid.at + grid.across, shiftKey),
  Home: ({ shiftKey }) => grid.goTo(0, shiftKey),
  End: ({ shiftKey }) => grid.goTo(Infinity, shiftKey),
  PageUp: () => turn(-1),
  PageDown: () => turn(1),
  Enter: accept,
  Delete: () => give(""),
  Backspace: () => give(""),
  " ": toggleLarge,
  z: undo,
  n: () => (dialog.close(), newClass.focus()),
  "[": () => cutAt("first_day"),
  "]": () => cutAt("last_day"),
};
/** @type {typeof STROKES} */
const CHORDS = { z: undo, a: () => grid.chooseAll() };

document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (!(target instanceof Element) || target.matches("input:not([type=checkbox]), select")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (target.matches("a, button, summary, input") && (key === "Enter" || key === " ")) return;
  const value = column.classes[KEYS.indexOf(key)];
  // Windows reports AltGr, which many keyboards need for brackets, as Ctrl with Alt.
  const chord = event.metaKey || event.ctrlKey !== event.altKey;
  const act = chord ? !event.altKey && !event.shiftKey && CHORDS[key] : value ? () => give(value) : STROKES[key];
  if (!act) return;
  event.preventDefault();
  focusGrid();
  act(event);
});

/**
 * @param {string} id of a form
 * @param {(value: string) => unknown} act gets the value of its first field
 */
function onSubmit(id, act) {
  const form = find(document, `#${id}`, HTMLFormElement);
  form.onsubmit = (event) => {
    event.preventDefault();
    act(String([...new FormData(form).values()][0]));
  };
}

onSubmit("new-class", (name) => {
  arrange((classes) => [...classes, name]);
  newClass.value = "";
  focusGrid();
});
onSubmit("new-column", (name) => session.inTurn(async () => {
  const { classes, ordered } = await session.get("classes", { column: name });
  const made = await session.post("classes", { column: name, classes, ordered });
  location.assign(`?${new URLSearchParams({ column: made.column })}`);
}));
onSubmit("range", () => {
  const [filter, value] = [{ show: "all", ...session.filter }, rangeClass.value.trim()];
  if (!value || (!filter.first_day && !filter.last_day && !confirm(t("Label the files of every date as {value}?", { value })))) return;
  reload(async () => {
    const { classes, ordered } = column;
    if (!classes.includes(value)) await session.post("classes", { classes: [...classes, value], ordered });
    await session.post("labels", { ...filter, value });
    if (rangeClass.value.trim() === value) rangeClass.value = "";
  });
});
onSubmit("take", (run) => {
  reload(() => session.post("suggest", { run }));
  narrow({ show: "suggested", having: undefined });
  focusGrid();
});
onSubmit("accept-all", () => {
  const filter = { ...session.filter };
  reload(() => session.post("accept", filter));
});
part("discard").onclick = () => confirm(t("Discard this column's suggestions?")) && reload(() => session.post("discard", {}));
find(document, "#ordered", HTMLInputElement).onchange = ({ target }) => arrange((classes) => classes, /** @type {HTMLInputElement} */ (target).checked);
part("accept").onclick = accept;
part("clear").onclick = () => give("");
part("undo").onclick = undo;
part("previous").onclick = () => turn(-1);
part("next").onclick = () => turn(1);
grid.list.ondblclick = toggleLarge;
dialog.onclose = () => document.activeElement === newClass || focusGrid();
watchFilters(narrow);
reload(async () => {}).then(() => document.activeElement === document.body && focusGrid());
