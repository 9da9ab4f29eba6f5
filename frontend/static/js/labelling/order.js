/** On a training form, the order of the stages follows the label column, until it is typed over. */

import { find, part, readJson } from "../dom.js";

/** @type {Map<string, string>} */
const orders = new Map(Object.entries(readJson(part("orders"))));
const label = find(document, "#param-label", HTMLSelectElement);
const order = find(document, "#param-order", HTMLInputElement);
let offered = orders.get(label.value) ?? "";

label.addEventListener("change", () => {
  const untouched = order.value === offered;
  offered = orders.get(label.value) ?? "";
  if (untouched) order.value = offered;
});
