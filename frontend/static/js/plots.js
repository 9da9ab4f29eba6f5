/** Plotly figures, in a template that follows the stylesheet. */

import { find, findAll, make, readJson } from "./dom.js";
import { LANGUAGE, spelled, t } from "./words.js";

/** @typedef {{data: Record<string, any>[], layout: Record<string, any>}} Figure */

const PNG_SCALE = 3; // 288 dots an inch at the size shown
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  ...(LANGUAGE === "en" ? {} : { locale: LANGUAGE, locales: { [LANGUAGE]: plotlyLocale() } }),
};

/** @type {Promise<any> | undefined} */
let loading;
/** @type {Map<HTMLElement, [Figure, object]>} */
const drawn = new Map();
/** @type {WeakMap<HTMLElement, string | null>} the JSON that each of the server's plots shows */
const shown = new WeakMap();

/** @returns {object} what Plotly's own files of locales hold, which its wheel lacks */
function plotlyLocale() {
  /**
   * @param {Intl.DateTimeFormatOptions} how
   * @param {number} count of days from a Sunday, or of months
   */
  const names = (how, count) =>
    Array.from({ length: count }, (_, n) => new Date(2023, how.month ? n : 0, how.month ? 1 : n + 1).toLocaleString(LANGUAGE, how));
  const [thousands, decimal] = spelled(12345.6).replace(/\d/g, "");
  const format = {
    days: names({ weekday: "long" }, 7),
    shortDays: names({ weekday: "short" }, 7),
    months: names({ month: "long" }, 12),
    shortMonths: names({ month: "short" }, 12),
    dayMonth: "%-d %b",
    dayMonthYear: "%-d %b %Y",
    decimal,
    thousands,
  };
  const dictionary = {
    "Download plot as a PNG": t("Download plot as a PNG"),
    "Reset axes": t("Reset axes"),
    "Double-click to zoom back out": t("Double-click to zoom back out"),
    "Double-click on legend to isolate one trace": t("Double-click on legend to isolate one trace"),
    "Download plot": t("Download plot"),
    "Image download succeeded": t("Image download succeeded"),
    trace: t("trace"),
  };
  return { format, dictionary };
}

/** @returns {Promise<any>} Plotly, which is large, so only pages with a plot load it */
function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    if ("Plotly" in window) return resolve(window.Plotly); // a report has it inside
    const script = document.createElement("script");
    script.src = new URL("../plotly/plotly.min.js", import.meta.url).href;
    script.onload = () => resolve(Reflect.get(window, "Plotly"));
    script.onerror = reject;
    document.head.append(script);
  });
  return loading;
}

/** @returns {{data: object, layout: Record<string, any>}} */
function template() {
  const style = getComputedStyle(document.body);
  /** @param {string} name */
  const token = (name) => style.getPropertyValue(`--${name}`).trim();
  const shades = token("scale").split(" ");
  const colorscale = shades.map((shade, index) => [index / (shades.length - 1), shade]);
  const axis = {
    automargin: true,
    gridcolor: token("line"),
    zerolinecolor: token("line"),
    title: { standoff: 8, font: { color: token("muted") } },
  };
  return {
    data: { heatmap: [{ colorscale, xgap: 2, ygap: 2, colorbar: { outlinewidth: 0, thickness: 10 } }] },
    layout: {
      height: 340,
      margin: { l: 8, r: 8, t: 28, b: 8 },
      font: { family: style.fontFamily, size: 12, color: token("text") },
      paper_bgcolor: token("card"),
      plot_bgcolor: token("card"),
      colorway: token("series").split(" "),
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      modebar: { bgcolor: token("card"), color: token("edge"), activecolor: token("accent") },
      xaxis: axis,
      yaxis: axis,
    },
  };
}

/**
 * @param {HTMLElement} element
 * @param {Figure} figure with its text escaped, since Plotly renders markup
 * @param {object} [config]
 */
export async function draw(element, figure, config = {}) {
  drawn.set(element, [figure, config]);
  offerSaving(element);
  element.style.height = `${figure.layout.height ?? 340}px`;
  const plotly = await loadPlotly();
  const theme = template();
  const { colorway } = theme.layout;
  // Traces with the same `meta.colour` share that colour of the theme.
  const data = figure.data.map((trace) => {
    const color = colorway[trace.meta?.colour % colorway.length];
    return color ? { ...trace, line: { ...trace.line, color }, marker: { ...trace.marker, color } } : trace;
  });
  await plotly.react(element, data, { ...figure.layout, template: theme }, { ...CONFIG, ...config });
}

/**
 * Puts buttons that save the plot as a picture under it, if it is a figure of its own.
 * @param {HTMLElement} plot
 */
function offerSaving(plot) {
  const figure = plot.closest("figure.card");
  if (!figure || figure.querySelector(".saves")) return;
  const buttons = make("span", "saves");
  for (const format of ["svg", "png"]) {
    const label = format.toUpperCase();
    const button = Object.assign(make("button", "link", label), { type: "button", title: t("Save this figure as {format}", { format: label }) });
    button.onclick = async () => {
      const title = figure.querySelector("figcaption")?.firstChild?.textContent ?? "";
      const filename = title.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "figure";
      const size = { width: plot.clientWidth, height: plot.clientHeight, scale: format === "png" ? PNG_SCALE : 1 };
      await (await loadPlotly()).downloadImage(plot, { format, filename, ...size });
    };
    buttons.append(button);
  }
  figure.append(buttons);
}

/** @param {ParentNode} root */
export function drawPlots(root) {
  for (const element of findAll(root, "[data-plot]")) {
    const script = find(element, "script", HTMLScriptElement);
    if (shown.get(element) === script.textContent) continue;
    shown.set(element, script.textContent);
    draw(element, readJson(script));
  }
}

/**
 * Moves drawn plots into the part that replaces theirs, so that they neither blink nor pile up.
 * @param {ParentNode} old
 * @param {ParentNode} fresh
 */
export function keepPlots(old, fresh) {
  const kept = new Map(findAll(old, "[data-plot]").map((plot) => [plot.dataset.plot, plot]));
  for (const next of findAll(fresh, "[data-plot]")) {
    const plot = kept.get(next.dataset.plot);
    if (!plot) continue;
    kept.delete(next.dataset.plot);
    find(plot, "script", HTMLScriptElement).replaceWith(find(next, "script", HTMLScriptElement));
    next.replaceWith(plot);
    offerSaving(plot);
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const [element, how] of drawn) if (element.isConnected) draw(element, ...how);
});
