/** Trying settings on one picture. The middle of the view is restored at full resolution. */

import { call } from "../api.js";
import { find, findAll, part, readJson, write } from "../dom.js";
import { newestOnly } from "../newest.js";
import { L } from "../tiles.js";
import { Comparison } from "./comparison.js";
import { Settings } from "./settings.js";

/** @typedef {{left: number, top: number, width: number, height: number}} Crop */

const { item, cropSide, ...methods } = readJson(part("viewer-data"));
const url = `/api/v1/pictures/${item}/`;
const comparison = new Comparison(part("comparison"));
const settings = new Settings(find(document, "#settings", HTMLFormElement), methods);
const { map } = comparison;
/** @type {{crop: Crop, query: string} | undefined} */
let shown;

/**
 * What is in view along one axis, or the middle of that. A small picture is taken whole.
 * @param {number} from
 * @param {number} to
 * @param {number} side of the picture
 * @returns {number[]} its start and its length
 */
function span(from, to, side) {
  const length = side <= cropSide ? side : Math.min(Math.ceil(to - from) + 2, cropSide);
  return [Math.min(Math.max(Math.round((from + to - length) / 2), 0), side - length), length];
}

/** @returns {Crop} */
function cropInView() {
  const view = map.getBounds();
  const [left, width] = span(view.getWest(), view.getEast(), comparison.size.width);
  const [top, height] = span(view.getSouth(), view.getNorth(), comparison.size.height);
  return { left, top, width, height };
}

/** @param {Crop} crop */
const boundsOfCrop = ({ left, top, width, height }) => L.latLngBounds([top, left], [top + height, left + width]);

async function restoreCrop() {
  const [crop, { params }] = [cropInView(), settings];
  const query = `${new URLSearchParams(params)}`;
  if (shown?.query === query && boundsOfCrop(shown.crop).contains(boundsOfCrop(crop))) return;
  history.replaceState(null, "", `?${query}`);
  for (const link of findAll(document, "[data-keeps-settings]")) Object.assign(link, { search: query });
  const answer = await call("POST", `${url}crop/`, { ...crop, params });
  const whole = crop.width === comparison.size.width && crop.height === comparison.size.height;
  await Promise.all(
    /** @type {const} */ (["after", "difference"]).map(async (side) => {
      const image = Object.assign(new Image(), { src: answer[side], alt: "" });
      await image.decode(); // or the old crop would go before this one can be drawn
      comparison.show(side, L.imageOverlay(image, boundsOfCrop(crop), { pane: side, className: whole ? "" : "crop" }));
    }),
  );
  shown = { crop, query };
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
