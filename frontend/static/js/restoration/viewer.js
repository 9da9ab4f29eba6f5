/** Trying settings on one picture. The middle of the view is restored at full resolution. */

import { call } from "../api.js";
import { find, findAll, part, readJson, write } from "../dom.js";
import { newestOnly } from "../newest.js";
import { L } from "../tiles.js";
import { Comparison } from "./comparison.js";
import { Settings } from "./settings.js";

/** @typedef {{left: number, top: number, width: number, height: number}} Crop */

const SLOW_MS = 1000;
const HURRIED_SIDE_PX = 320;
const REST_MS = 1000;

const { item, cropSide, ...methods } = readJson(part("viewer-data"));
const url = `/api/v1/pictures/${item}/`;
const comparison = new Comparison(part("comparison"));
const settings = new Settings(find(document, "#settings", HTMLFormElement), methods);
const { map } = comparison;
/** @type {{crop: Crop, query: string, remedy: string} | undefined} */
let shown;
let isSlow = false;
let enlarging = 0;

/**
 * What is in view along one axis, or the middle of that. A small picture is taken whole.
 * @param {number} from
 * @param {number} to
 * @param {number} side of the picture
 * @param {number} most
 * @returns {number[]} its start and its length
 */
function span(from, to, side, most) {
  const length = side <= most ? side : Math.min(Math.ceil(to - from) + 2, most, side);
  return [Math.min(Math.max(Math.round((from + to - length) / 2), 0), side - length), length];
}

/**
 * @param {number} most its longest side
 * @returns {Crop}
 */
function cropInView(most) {
  const view = map.getBounds();
  const [left, width] = span(view.getWest(), view.getEast(), comparison.size.width, most);
  const [top, height] = span(view.getSouth(), view.getNorth(), comparison.size.height, most);
  return { left, top, width, height };
}

/** @param {Crop} crop */
const boundsOfCrop = ({ left, top, width, height }) => L.latLngBounds([top, left], [top + height, left + width]);

/** A slow remedy gets a small crop while its settings change, and the full one once they rest. */
async function restoreCrop() {
  clearTimeout(enlarging);
  const { params } = settings;
  const remedy = JSON.stringify({ ...params, strength: 1 }); // strength only blends, which is quick
  const hurried = isSlow && remedy !== shown?.remedy;
  const crop = cropInView(hurried ? HURRIED_SIDE_PX : cropSide);
  const query = `${new URLSearchParams(params)}`;
  if (shown?.query === query && boundsOfCrop(shown.crop).contains(boundsOfCrop(crop))) return;
  history.replaceState(null, "", `?${query}`);
  for (const link of findAll(document, "[data-keeps-settings]")) Object.assign(link, { search: query });
  const asked = performance.now();
  const answer = await call("POST", `${url}crop/`, { ...crop, params });
  if (hurried) enlarging = setTimeout(update, REST_MS);
  else if (remedy !== shown?.remedy || query === shown.query) isSlow = performance.now() - asked > SLOW_MS;
  const whole = crop.width === comparison.size.width && crop.height === comparison.size.height;
  await Promise.all(
    /** @type {const} */ (["after", "difference"]).map(async (side) => {
      const image = Object.assign(new Image(), { src: answer[side], alt: "" });
      await image.decode(); // or the old crop would go before this one can be drawn
      comparison.show(side, L.imageOverlay(image, boundsOfCrop(crop), { pane: side, className: whole ? "" : "crop" }));
    }),
  );
  shown = { crop, query, remedy };
  part("partial").hidden = whole;
  comparison.explain(answer.notes);
  comparison.showKernel(answer.kernel);
  const found = answer.found === part("diagnosis").textContent ? "" : `${answer.found} `;
  write(part("finding"), `${found}Mercek ${answer.done}.`);
}

async function diagnose() {
  const { sentence, estimates } = await call("GET", `${url}diagnosis/`).catch((error) => ({
    sentence: error.message,
    estimates: {},
  }));
  write(part("diagnosis"), sentence);
  settings.estimates = estimates;
  settings.arrange();
}

async function openPicture() {
  const pyramid = await call("GET", `${url}tiles/`);
  comparison.open(url, pyramid);
  // Reduced, a large picture would show neither its noise nor more than a speck of the crop.
  if (Math.max(pyramid.width, pyramid.height) > cropSide) map.setZoom(Math.max(map.getZoom(), 0), { animate: false });
}

const started = Promise.all([openPicture(), diagnose()]);
const update = newestOnly(() => started.then(restoreCrop), comparison.part(".stage-status"));
settings.onChange = update;
map.on("moveend", update);
update();
