/** Laying the curves of several runs, or of several years, over each other. */

import { t } from "./words.js";

/**
 * @typedef {import("./plots.js").Figure} Figure
 * @typedef {Record<string, any>} Trace
 */

const DATE = /^\d{4}-\d\d-\d\d/;
const DAY_MS = 86_400_000;
const LEAP_YEAR = 2000;

/** @param {string} text */
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
/** @param {Trace} trace */
const isDated = (trace) => Array.isArray(trace.x) && trace.x.some((x) => DATE.test(x));

/**
 * Gives each of the groups its own colour and one entry in the legend.
 * @param {[string, Trace][]} named
 * @returns {Trace[]}
 */
function grouped(named) {
  const names = [...new Set(named.map(([name]) => name))].sort();
  const solid = named.filter(([, trace]) => trace.mode === "lines" && !trace.line?.dash);
  const leaders = new Map([...named.toReversed(), ...solid]);
  return named.map(([name, trace]) => {
    const place = names.indexOf(name);
    return { ...trace, name, legendgroup: name, legendrank: place, showlegend: leaders.get(name) === trace, meta: { colour: place } };
  });
}

/**
 * @param {Trace[]} traces
 * @returns {(trace: Trace) => string} what sets a trace's group apart, if there are several
 */
function groupNames(traces) {
  const several = new Set(traces.map((trace) => trace.legendgroup)).size > 1;
  return (trace) => (several ? trace.legendgroup ?? "" : "");
}

/**
 * @param {{name: string, figure: Figure}[]} sources
 * @returns {Figure}
 */
export function overlayRuns(sources) {
  if (sources.length === 1) return sources[0].figure;
  const named = sources.flatMap(({ name, figure: { data } }) => {
    const own = groupNames(data);
    return data.map((trace) => /** @type {[string, Trace]} */ ([`${escaped(name)} ${own(trace)}`.trim(), trace]));
  });
  return { data: grouped(named), layout: { ...sources[0].figure.layout, shapes: [], annotations: [], showlegend: true } };
}

/**
 * @param {Figure} figure
 * @returns {boolean} whether its dates have more than one year to lay over each other
 */
export function spansYears({ data }) {
  const days = data.filter(isDated).flatMap(({ x }) => x.filter(Boolean)).sort();
  return Date.parse(days.at(-1)) - Date.parse(days[0]) > 366 * DAY_MS;
}

/**
 * @param {Figure} figure
 * @param {number} month that each year starts with, from 1. A winter crop's is in the autumn.
 * @returns {Figure}
 */
export function overlayYears({ data, layout }, month) {
  /** @param {string} date */
  const yearOf = (date) => Number(date.slice(0, 4)) - Number(Number(date.slice(5, 7)) < month);
  const first = month > 2 ? LEAP_YEAR - 1 : LEAP_YEAR; // so that 29 February has a place
  const own = groupNames(data);
  const named = data.filter(isDated).flatMap((trace) => {
    /** @type {Map<number, number[]>} */
    const points = new Map();
    let year = NaN;
    for (const [index, date] of trace.x.entries()) {
      year = date ? yearOf(date) : year; // a gap stays in its year
      if (year) points.set(year, points.get(year) ?? []).get(year)?.push(index);
    }
    return [...points].map(([begun, indices]) => {
      const piece = only(trace, trace.x.length, indices);
      piece.dates = piece.x;
      piece.x = piece.x.map((/** @type {string | null} */ date) => date && `${Number(date.slice(0, 4)) - begun + first}${date.slice(4)}`);
      return /** @type {[string, Trace]} */ ([`${own(trace)} ${month > 1 ? `${begun}–${begun + 1}` : begun}`.trim(), piece]);
    });
  });
  const xaxis = { type: "date", tickformat: "%e %b", hoverformat: "%e %b", title: { text: t("Day of the year") } };
  return { data: grouped(named), layout: { ...layout, xaxis, shapes: [], annotations: [], showlegend: true } };
}

/**
 * @param {any} part of a trace
 * @param {number} count of the trace's points
 * @param {number[]} indices
 * @returns {any} with only those points, in whatever has a value for each
 */
function only(part, count, indices) {
  if (Array.isArray(part)) return part.length === count ? indices.map((index) => part[index]) : part;
  if (!part || typeof part !== "object") return part;
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, only(value, count, indices)]));
}
