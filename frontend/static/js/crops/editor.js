/** The regions editor: one site's photo of a day, under the region that holds on that day. */

import { call } from "../api.js";
import { find, part, readJson, write } from "../dom.js";
import { bindKeys } from "../maps/keys.js";
import { input } from "../maps/panel.js";
import { View } from "../maps/view.js";
import { bindActions, newestOnly } from "../newest.js";
import { Saved } from "../saved.js";
import { boundsOf, L } from "../tiles.js";
import { t } from "../words.js";
import { showEntries } from "./entries.js";
import { editSite, moved, ofSite, regionAt } from "./regions.js";
import { Shapes } from "./shapes.js";
import { dayOf, showShifts } from "./shifts.js";

/**
 * @typedef {import("./regions.js").Region} Region
 * @typedef {import("./shifts.js").Photo} Photo
 */

/** @type {Saved<import("./regions.js").Regions>} */
const store = new Saved(readJson(part("editor-data")), "document");
const view = new View(part("map"));
const shapes = new Shapes(view, store.editable, editRegion);
const [site, slider] = [find(document, "#site", HTMLSelectElement), input("day")];
const asked = new URLSearchParams(location.search);
const picture = L.imageOverlay("data:,", boundsOf(shapes.size), { pane: "tilePane", alt: "" });
/** @type {Photo[]} */ let photos = [];
/** @type {import("./shifts.js").Shift[]} */ let shifts = [];
/** @type {Photo | undefined} */ let photo;

const regions = () => ofSite(store.value, site.value);
const now = () => photo?.time ?? null;
/** @param {(regions: Region[]) => unknown} edit */
const change = (edit) => store.change((all) => editSite(all, site.value, edit));
/** @param {string} path */
const ofThisSite = (path) => call("GET", `${store.url}${path}/?${new URLSearchParams({ site: site.value })}`);

/** @param {(region: Region) => unknown} edit */
function editRegion(edit) {
  change((own) => {
    const start = own.length ? `${dayOf(now())}T00:00:00` : null;
    const region = regionAt(own, now()) ?? { site: site.value, start, end: null, polygons: [], mask: null };
    if (!own.includes(region)) own.push(region);
    edit(region);
  });
}

/**
 * Starts a region as a copy of the one that held until then.
 * @param {string} start
 * @param {import("./shifts.js").Shift} [shift] that it follows
 */
function begin(start, shift) {
  shapes.chosen = 0;
  change((own) => {
    const earlier = regionAt(own, start);
    if (earlier && earlier.start !== start) own.push({ ...moved(earlier, shift?.right ?? 0, shift?.down ?? 0), start });
  });
}

/** @param {import("./shifts.js").Shift} shift */
function follow(shift) {
  begin(`${dayOf(shift.after.time)}T00:00:00`, shift);
  openAt(shift.after.time);
}

/** @param {FileList | File[]} files none for the dataset's own */
async function takeMasks(files) {
  const form = new FormData();
  form.append("site", site.value);
  for (const file of files) form.append("file", file);
  input("masks").value = "";
  /** @type {Region[]} */
  const found = (await call("POST", `${store.url}masks/`, form)).document.regions;
  const [first] = found;
  if (found.length === 1 && first.site === site.value && !first.start && !first.end) {
    return editRegion((region) => Object.assign(region, { polygons: first.polygons, mask: first.mask }));
  }
  store.change((all) => (all.regions = [...all.regions.filter((old) => !found.some((one) => one.site === old.site)), ...found]));
}

/** @param {Region} region */
function periodOf({ start, end }) {
  const days = { first: dayOf(start), last: dayOf(end) };
  if (!end || end >= "9999") return start ? t("From {first}", days) : t("From the start");
  return start ? t("From {first} to {last}", days) : t("From the start to {last}", days);
}

function show() {
  const own = regions();
  const region = regionAt(own, now());
  const today = `${dayOf(now())}T00:00:00`;
  shapes.region = region;
  shapes.show();
  const unset = readJson(part("own-masks")) && !store.value.regions.length ? t("Runs use the masks among the dataset's files.") : t("Runs measure the whole of this photo.");
  write(part("verdict"), region ? t("This dataset's crop runs measure only what is marked.") : `${t("No region holds here.")} ${unset}`);
  const entries = own.map((one, index) => ({
    name: periodOf(one),
    current: one === region,
    choose: () => openAt(one.start),
    remove: () => change((copies) => copies.splice(index, 1)),
  }));
  showEntries(part("periods"), entries);
  showShifts(shifts, own, ({ time }) => openAt(time), follow);
  part("begin").hidden = !region || !now() || photo === photos[0] || region.start === today;
  part("begin").onclick = () => begin(today, shifts.find(({ after }) => dayOf(after.time) === dayOf(now())));
  part("undo").toggleAttribute("disabled", !store.past.length);
  part("redo").toggleAttribute("disabled", !store.future.length);
}

const openPhoto = newestOnly(async () => {
  const wanted = photos[slider.valueAsNumber];
  if (!wanted) return;
  const image = Object.assign(new Image(), { src: `/api/v1/items/${wanted.id}/large/` });
  await image.decode().catch(() => Promise.reject(new Error(t("{name} could not be loaded.", { name: wanted.name }))));
  const size = { width: image.naturalWidth, height: image.naturalHeight };
  if (JSON.stringify(size) !== JSON.stringify(shapes.size)) view.map.fitBounds(boundsOf(size), { animate: false });
  picture.setUrl(image.src).setBounds(boundsOf(size)).addTo(view.map);
  [photo, shapes.size] = [wanted, size];
  slider.ariaValueText = dayOf(wanted.time) || wanted.name;
  write(part("caption"), [dayOf(wanted.time), wanted.name].filter(Boolean).join(" · "));
  history.replaceState(null, "", `?${new URLSearchParams({ site: site.value, day: dayOf(wanted.time) })}`);
  part("draw").toggleAttribute("disabled", false);
  show();
}, part("photo-fault"));

/** @param {string | null} time of the photo to show, or of a day before it */
function openAt(time) {
  const index = photos.findIndex((one) => dayOf(one.time) >= dayOf(time));
  slider.valueAsNumber = index < 0 ? photos.length - 1 : index;
  openPhoto();
}

const findShifts = newestOnly(async () => {
  const of = site.value;
  write(part("shift-news"), t("Looking through the photos…"));
  const found = await ofThisSite("shifts").finally(() => write(part("shift-news"), ""));
  if (of !== site.value) return;
  shifts = found;
  const none = photos[0]?.time ? t("None was found.") : t("These photos have no dates, so none can be found.");
  write(part("shift-news"), shifts.length ? "" : none);
  show();
}, part("shift-fault"));

const openSite = newestOnly(async () => {
  shifts = [];
  part("draw").toggleAttribute("disabled", true);
  shapes.choose(-1);
  photos = await ofThisSite("photos");
  slider.max = String(photos.length - 1);
  openAt(now() ?? asked.get("day"));
  findShifts();
}, part("photo-fault"));

const importChosen = newestOnly(() => takeMasks([...(input("masks").files ?? [])]), part("import-fault"));
bindActions({
  take: () => takeMasks([]),
  theirs: () => store.settle(false),
  mine: () => store.settle(true),
  download: () => store.save().then(() => location.assign(`${store.url}file/`)),
});
input("masks").onchange = () => input("masks").files?.length && importChosen();
part("undo").onclick = store.undo;
part("redo").onclick = store.redo;
slider.oninput = openPhoto;
site.onchange = openSite;
bindKeys({
  undo: () => (shapes.draft ? shapes.remove() : store.undo()),
  redo: store.redo,
  remove: () => shapes.remove(),
  cancel: () => shapes.choose(-1),
  isDrawing: () => Boolean(shapes.draft),
});

if ([...site.options].some(({ value }) => value === asked.get("site"))) site.value = asked.get("site") ?? "";
store.listeners.push(show);
openSite();
