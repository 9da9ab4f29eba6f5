/** The last half minute of telemetry. Only that much is kept, so an hour costs what a minute does. */

import { make } from "../dom.js";
import { draw } from "../plots.js";
import { t } from "../words.js";

/**
 * @import { Link, Telemetry } from "./link.js"
 * @import { Video } from "./video.js"
 * @typedef {Telemetry & {screen_ms: number | null}} Sample
 * @typedef {{title: string, series: string[], read: (sample: Sample) => (number | null)[], floor: number[]}} Chart
 */

const SPAN_S = 30;
const GAP_S = 1;
const MOST_SAMPLES = 20 * SPAN_S;
const TURN_MS = 250; // one chart at a time, so that a frame never waits for all four
const HEIGHT = 150;
const LONGEST_DELAY_MS = 10_000;
const AXES = [t("pan"), t("tilt")];

/** @type {Chart[]} `floor` is the least range, which keeps noise from filling the chart */
const CHARTS = [
  { title: t("Position (°)"), series: AXES, read: (sample) => sample.pose_deg, floor: [-5, 5] },
  { title: t("Speed (°/s)"), series: AXES, read: (sample) => sample.speed_dps, floor: [-5, 5] },
  { title: t("Error (°)"), series: AXES, read: (sample) => sample.error_deg ?? [], floor: [-2, 2] },
  {
    title: t("Delay (ms)"),
    series: [t("on the rig"), t("in all")],
    read: (sample) => [sample.delay_ms, sample.screen_ms],
    floor: [0, 50],
  },
];

/**
 * @param {Chart} chart
 * @param {Sample[]} samples
 */
function figure({ series, read, floor }, samples) {
  const nowS = samples.at(-1)?.time_s ?? 0;
  const x = samples.map((sample) => sample.time_s - nowS);
  const rows = samples.map((sample, index) => (x[index] - x[index - 1] > GAP_S ? [] : read(sample)));
  const data = series.map((name, index) => ({
    name,
    mode: "lines",
    line: { width: 1.5 },
    x: x.length ? x : [0],
    y: x.length ? rows.map((row) => row[index] ?? null) : [null],
  }));
  const values = rows.flat().map((value) => 1.1 * (value ?? 0));
  // Fixed margins and ranges spare Plotly its second pass.
  const axis = { automargin: false, fixedrange: true };
  const layout = {
    height: HEIGHT,
    margin: { l: 36, r: 12, t: 24, b: 20, autoexpand: false },
    legend: { x: 1, xanchor: "right", font: { size: 11 } },
    xaxis: { ...axis, range: [-SPAN_S, 0], dtick: 15, ticksuffix: " s" },
    yaxis: { ...axis, range: [Math.min(floor[0], ...values), Math.max(floor[1], ...values)], nticks: 5 },
  };
  return { data, layout };
}

/**
 * @param {HTMLElement} root
 * @param {Link} link
 * @param {Video} video
 */
export function showCharts(root, link, video) {
  /** @type {Sample[]} */
  let samples = [];
  /** @type {number | null} */
  let screenMs = null;
  /** @type {Set<Element>} */
  const inView = new Set();
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
  });
  const plots = CHARTS.map((chart) => {
    const [card, element] = [make("figure", "card"), make("div", "plot")];
    element.style.height = `${HEIGHT}px`;
    card.append(make("figcaption", "", chart.title), element);
    root.append(card);
    watcher.observe(element);
    return { chart, element, newest: /** @type {Sample | undefined} */ (undefined) };
  });

  video.whenDrawn.push((frame) => {
    // This rests on two machines' clocks. What cannot be true shows that they disagree.
    const delayMs = Date.now() - 1000 * frame.captured_unix_s;
    screenMs = delayMs >= 0 && delayMs < LONGEST_DELAY_MS ? delayMs : null;
  });
  link.on("telemetry", (/** @type {Telemetry} */ telemetry) => {
    const nowS = telemetry.time_s;
    samples = samples.filter(({ time_s }) => time_s < nowS && time_s >= nowS - SPAN_S).slice(-MOST_SAMPLES);
    samples.push({ ...telemetry, screen_ms: video.staleS || video.held ? null : screenMs });
  });

  /** @param {number} turn */
  async function drawNext(turn) {
    const plot = plots[turn % plots.length];
    const isDue = !document.hidden && inView.has(plot.element) && plot.newest !== samples.at(-1);
    // Loading Plotly holds the page up. That must be over before anyone steers, not on a later scroll.
    if (isDue || turn < plots.length) {
      plot.newest = samples.at(-1);
      await draw(plot.element, figure(plot.chart, samples), { staticPlot: true });
    }
    setTimeout(drawNext, TURN_MS, turn + 1);
  }
  drawNext(0);
}
