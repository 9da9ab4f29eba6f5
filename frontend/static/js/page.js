/** Starts whatever the page's markup asks for. */

import { findAll } from "./dom.js";
import { submitToApi } from "./forms.js";
import { followRun } from "./live.js";
import { acceptPredictions } from "./predict.js";
import { enliven, followChanges } from "./refresh.js";
import { acceptUploads } from "./upload.js";

document.addEventListener("submit", submitToApi);
findAll(document, "[data-upload]").forEach(acceptUploads);
findAll(document, "[data-predict]").forEach(acceptPredictions);
findAll(document, "[data-live]").forEach(followRun);
enliven(document);
followChanges();
