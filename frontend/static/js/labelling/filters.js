/** The controls that choose which files the grid shows. */

import { find, make, part } from "../dom.js";
import { spelled, t } from "../words.js";
import { replaceButtons } from "./classes.js";

/** @typedef {import("./session.js").Filter} Filter */

const VIEWS = { all: t("All"), unlabelled: t("Unlabelled"), suggested: t("Suggested"), disputed: t("Model disagrees") };
const site = find(document, "#site", HTMLSelectElement);
const [first, last, sure] = ["first_day", "last_day", "min_confidence"].map((id) => find(document, `#${id}`, HTMLInputElement));

/** @param {(change: Filter) => void} narrow */
export function watchFilters(narrow) {
  site.onchange = () => narrow({ site: site.selectedIndex ? site.value : undefined });
  first.onchange = () => narrow({ first_day: first.value || undefined });
  last.onchange = () => narrow({ last_day: last.value || undefined });
  sure.oninput = () => sure.validity.valid && narrow({ min_confidence: sure.valueAsNumber ? (sure.valueAsNumber / 100).toFixed(4) : undefined });
  part("all-dates").onclick = () => narrow({ first_day: undefined, last_day: undefined });
}

/**
 * @param {Filter} filter
 * @param {Record<string, number>} counts
 * @param {string[]} sites
 * @param {(change: Filter) => void} narrow
 */
export function showFilters(filter, counts, sites, narrow) {
  const { show = "all", having } = filter;
  const views = Object.entries(VIEWS).filter(([name]) => counts[name] || name === show || name === "unlabelled");
  /** @type {HTMLElement[]} */
  const chips = views.map(([name, title]) => {
    const chip = Object.assign(make("button", "chip", `${title} `), { ariaCurrent: name === show && !having ? "true" : null });
    chip.append(make("b", "", name in counts ? spelled(counts[name]) : ""));
    chip.onclick = () => {
      narrow({ show: name, having: undefined, min_confidence: undefined });
      part("grid").focus({ preventScroll: true });
    };
    return chip;
  });
  if (having) chips.push(Object.assign(make("span", "chip", having), { ariaCurrent: "true" }));
  replaceButtons(part("views"), chips);

  if (site.length !== sites.length + 1) {
    site.replaceChildren(new Option(t("All sites")), ...sites.map((name) => new Option(name || t("No site"), name)));
  }
  part("site-field").hidden = sites.length < 2;
  site.selectedIndex = filter.site === undefined ? 0 : sites.indexOf(filter.site) + 1;
  const percent = filter.min_confidence && String(Number((100 * Number(filter.min_confidence)).toFixed(2)));
  [filter.first_day, filter.last_day, percent].forEach((value, index) => {
    const input = [first, last, sure][index];
    if (input !== document.activeElement) input.value = value ?? "";
  });
}
