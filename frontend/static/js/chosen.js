/** Lets the form that moves and tags runs send those that are ticked in the list. */

import { find, findAll } from "./dom.js";

find(document, "#organise", HTMLFormElement).addEventListener("formdata", ({ formData }) => {
  for (const box of findAll(document, "#chosen :checked")) formData.append("runs[]", box.getAttribute("value") ?? "");
});
