/** A field that searches the coordinate systems. */

import { call } from "../api.js";
import { make, part } from "../dom.js";
import { newestOnly } from "../newest.js";
import { t } from "../words.js";
import { input } from "./panel.js";

/**
 * @param {string} id of the input; `ID-found` is its list and `ID-fault` its error
 * @param {(code: string) => void} chosen with "" for none
 * @returns {(title: string) => void} shows the system that is set
 */
export function systemField(id, chosen) {
  const [field, list] = [input(id), part(`${id}-found`)];
  const box = list.parentElement ?? list;
  let current = "";
  let query = "";

  function close() {
    list.hidden = true;
    field.value = current;
  }

  function leave() {
    field.focus();
    close();
  }

  /** @param {{code: string, title: string}} system */
  function option({ code, title }) {
    const onclick = () => {
      current = code && title;
      leave();
      chosen(code);
    };
    return Object.assign(make("button", "link", title), { type: "button", onclick });
  }

  const search = newestOnly(async () => {
    const asked = query;
    const found = await call("GET", `/api/v1/systems/?${new URLSearchParams({ search: asked })}`);
    const none = { code: "", title: field.placeholder };
    if (asked !== query) return;
    list.replaceChildren(...(asked ? found : [none, ...found]).map(option));
    if (asked && !found.length) list.append(make("span", "muted", t("No system matches. Try a name or an EPSG code.")));
    list.dataset.query = asked;
    list.scrollIntoView({ block: "nearest" });
  }, part(`${id}-fault`));

  /** @param {string} text */
  function open(text) {
    query = text;
    list.hidden = false;
    search();
  }

  field.oninput = () => open(field.value.trim());
  field.onclick = () => {
    if (!list.hidden) return;
    field.select();
    open("");
  };
  // Safari gives a pressed button no focus, which would close the list before the click.
  list.onmousedown = (event) => event.preventDefault();
  box.addEventListener("focusout", ({ relatedTarget }) => (relatedTarget instanceof Node && box.contains(relatedTarget)) || close());
  box.onkeydown = (event) => {
    const stops = [field, ...list.querySelectorAll("button")];
    const at = stops.findIndex((stop) => stop === event.target);
    if (event.key === "ArrowDown" && list.hidden) open("");
    else if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else if (event.key === "Enter" && !at && !list.hidden && list.dataset.query === query) stops[1]?.click();
    else if (event.key === "Escape") leave();
    else return;
    event.preventDefault();
  };
  return (title) => {
    current = title;
    if (list.hidden) field.value = title;
  };
}
