/** Starts whatever the page's markup asks for. */

import { findAll } from "./dom.js";
import { submitToApi } from "./forms.js";
import { followRun } from "./live.js";
import { acceptPredictions } from "./predict.js";
import { enliven, followChanges } from "./refresh.js";
import { acceptUploads } from "./upload.js";

document.addEventListener("submit", submitToApi);
// Otherwise Django goes back to the Referer, which lacks the fragment and may be withheld.
document.querySelector(".language")?.addEventListener("formdata", (event) => {
  if (event instanceof FormDataEvent) event.formData.set("next", location.pathname + location.search + location.hash);
});
findAll(document, "[data-upload]").forEach(acceptUploads);
findAll(document, "[data-predict]").forEach(acceptPredictions);
findAll(document, "[data-live]").forEach(followRun);
enliven(document);
followChanges();
