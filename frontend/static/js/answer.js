/** A model's answer for one file. */

import { make } from "./dom.js";
import { draw } from "./plots.js";
import { LANGUAGE, spelled, t } from "./words.js";

/**
 * @typedef {{name: string, title: string, columns: string[], headings?: string[], rows: any[][], row_count: number}} Table
 * @typedef {{name: string, shown: string, content: string | null}} Picture in base64
 * @typedef {object} Answer
 * @property {string} summary
 * @property {string[]} notes
 * @property {Record<string, number>} metrics
 * @property {({title: string} & import("./plots.js").Figure)[]} figures
 * @property {Table[]} tables
 * @property {Picture[]} pictures
 */

/**
 * @param {HTMLElement} output
 * @param {Answer} answer
 */
export function showAnswer(output, { summary, notes, metrics, figures, tables, pictures }) {
  const verdict = make("p", metrics.out_of_range ? "summary notice warn" : "summary", summary);
  if (metrics.out_of_range) verdict.prepend(make("strong", "", `${t("Out of range.")} `));
  output.replaceChildren(verdict, ...pictures.map(pictureOf));
  // Pictures of the file are worth showing. A chart that tallies one file is not.
  for (const figure of figures.filter((one) => one.data[0]?.type === "heatmap")) {
    const [card, plot] = [make("figure", "card"), make("div", "plot")];
    card.append(make("figcaption", "", figure.title), plot);
    output.append(card);
    draw(plot, figure);
  }
  // The summary says what the one row of predictions does.
  output.append(...tables.filter((table) => table.name !== "predictions" && table.rows.length).flatMap(tableOf));
  output.append(...notes.filter((note) => !summary.includes(note)).map((note) => make("p", "muted", note)));
}

/**
 * @param {Picture} picture
 * @returns {HTMLElement}
 */
function pictureOf({ name, shown, content }) {
  const download = name.split("/").at(-1) ?? name;
  const card = make("div", "stack card");
  card.append(Object.assign(make("img", "chosen"), { src: `data:image/png;base64,${shown}`, alt: name }));
  if (content === null) {
    card.append(make("p", "muted", t("It is too large to download here. Apply the model to a dataset instead.")));
  } else {
    const file = new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))]);
    card.append(Object.assign(make("a", "", t("Download {file}", { file: download })), { href: URL.createObjectURL(file), download }));
  }
  return card;
}

/**
 * @param {Table} table
 * @returns {HTMLElement[]} without the columns that are the same all along one file
 */
function tableOf({ title, columns, headings = columns, rows, row_count: count }) {
  const shown = columns.flatMap((name, index) => (["file", "note"].includes(name) ? [] : [index]));
  /**
   * @param {string} tag
   * @param {any[]} cells
   */
  const row = (tag, cells) => {
    const line = make("tr", "");
    line.append(...shown.map((index) => make(tag, typeof rows[0][index] === "number" ? "number" : "", cellText(cells[index]))));
    return line;
  };
  const box = Object.assign(make("div", "scroll tall card"), { tabIndex: 0, role: "region", ariaLabel: title });
  const table = box.appendChild(document.createElement("table"));
  table.createTHead().append(row("th", headings));
  table.createTBody().append(...rows.map((cells) => row("td", cells)));
  return [make("h3", "", count > rows.length ? t("{title}: the first {shown} of {count}", { title, shown: rows.length, count }) : title), box];
}

/**
 * @param {string | number | null} cell
 * @returns {string}
 */
function cellText(cell) {
  const respelled = typeof cell === "number" && LANGUAGE !== "en";
  return respelled ? spelled(cell, { maximumFractionDigits: 20, useGrouping: false }) : `${cell ?? ""}`;
}
