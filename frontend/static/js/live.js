/** A run as it happens: progress, log and curves from its websocket. */

import { find, make } from "./dom.js";
import { draw } from "./plots.js";
import { Progress } from "./progress.js";
import { refresh } from "./refresh.js";
import { t } from "./words.js";

/**
 * @typedef {{title: string, series: string, x: number, y: number, axes: string[]}} Point
 * @typedef {{element: HTMLElement, axes: string[], series: Map<string, Point[]>}} Curves
 * @typedef {{state: string, cursor: number, last: boolean, events: {kind: string, data: any}[]}} News
 */

const RECONNECT_MS = 1000;
const QUEUED_REFRESH_MS = 5000;

/** @param {HTMLElement} root */
export function followRun(root) {
  const progress = new Progress(root);
  const log = find(root, ".log", HTMLElement);
  const lines = find(log, "pre", HTMLElement);
  /** @type {Map<string, Curves>} */
  const plots = new Map();
  let cursor = 0;
  let over = false;
  let queued = false;

  /** What the earlier attempt showed is void. */
  function startOver() {
    plots.forEach(({ element }) => element.closest("figure")?.remove());
    plots.clear();
    find(root, ".curves", HTMLElement).hidden = true;
    lines.replaceChildren();
    if (root.dataset.finished) return;
    progress.first = undefined;
    progress.bar.removeAttribute("value");
    progress.words.textContent = t("Waiting for a worker");
  }

  /** @param {News} news */
  function show(news) {
    ({ cursor, last: over } = news);
    const changed = new Set();
    for (const { kind, data } of news.events) {
      if (kind === "restart") {
        startOver();
        changed.clear();
      }
      if (kind === "progress" && !root.dataset.finished) progress.show(data.fraction, data.message);
      if (kind === "curve") changed.add(addPoint(root, plots, data));
      if (kind === "log" || kind === "restart") lines.append(`${data.message}\n`);
    }
    log.hidden = !lines.hasChildNodes();
    lines.scrollTop = lines.scrollHeight;
    changed.forEach(drawCurves);
    if (root.dataset.finished) return;
    queued = news.state === "queued";
    if (!queued) document.getElementById("stalled")?.remove();
    if (over) {
      progress.hide();
      refresh();
    } else if (queued || news.state === "running") {
      const badge = find(document, "#state", HTMLElement);
      Object.assign(badge, { className: `badge ${news.state}`, textContent: queued ? t("queued") : t("running") });
    }
  }

  /** @param {number} failures in a row so far */
  function connect(failures) {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}${root.dataset.live}?after=${cursor}`);
    socket.onmessage = (message) => {
      failures = 0;
      show(JSON.parse(message.data));
    };
    socket.onclose = () => {
      if (over) return;
      if (failures) refresh().catch(() => {}); // the run may be deleted, or the login over
      progress.words.textContent = t("The server cannot be reached. Trying again…");
      setTimeout(connect, RECONNECT_MS * Math.min(failures + 1, 15), failures + 1);
    };
  }
  connect(0);
  // The page says so if no worker can take the run, and workers come and go.
  setInterval(() => queued && !document.hidden && refresh().catch(() => {}), QUEUED_REFRESH_MS);
}

/**
 * @param {HTMLElement} root
 * @param {Map<string, Curves>} plots
 * @param {Point} point
 * @returns {Curves} the plot that it joined
 */
function addPoint(root, plots, point) {
  let curves = plots.get(point.title);
  if (!curves) {
    curves = { element: make("div", "plot"), axes: point.axes, series: new Map() };
    plots.set(point.title, curves);
    const card = make("figure", "card");
    card.append(make("figcaption", "", point.title), curves.element);
    find(root, ".curves", HTMLElement).hidden = false;
    find(root, ".figures", HTMLElement).append(card);
  }
  if (!curves.series.has(point.series)) curves.series.set(point.series, []);
  curves.series.get(point.series)?.push(point);
  return curves;
}

/** @param {Curves} curves */
function drawCurves({ element, axes, series }) {
  /** @param {string} text */
  const escaped = (text) => make("p", "", text).innerHTML;
  const data = [...series].map(([name, points]) => ({
    name: escaped(name),
    mode: points.length > 30 ? "lines" : "lines+markers",
    x: points.map((point) => point.x),
    y: points.map((point) => point.y),
  }));
  const [xaxis, yaxis] = axes.map((name) => ({ title: { text: escaped(name) } }));
  // On a phone, each series takes a row of the legend.
  draw(element, { data, layout: { xaxis, yaxis, height: 280 + 20 * Math.max(series.size - 2, 0) } });
}
