/** The page that uploads a project's archive, and opens the project that it becomes. */

import { ApiError, call } from "./api.js";
import { find } from "./dom.js";
import { reportTo } from "./forms.js";
import { Progress } from "./progress.js";
import { sendInParts, withRetries } from "./transfer.js";
import { t } from "./words.js";

const IMPORTS = "/api/v1/imports/";
const form = find(document, "#import", HTMLFormElement);
const progress = new Progress(form);

/** @param {File} file */
async function bringIn(file) {
  const { signal } = new AbortController();
  let sent = 0;
  let upload = await withRetries(
    (reached) => sendInParts(IMPORTS, { name: file.name }, file, reached, signal),
    (more) => progress.show((sent += more) / file.size, t("Sending")),
    signal,
  );
  while (!["done", "failed"].includes(upload.state)) {
    progress.show(1, upload.stalled || t("Checking and unpacking"));
    upload = await call("GET", `${IMPORTS}${upload.id}/wait/?timeout=10`);
  }
  if (upload.error) throw new ApiError(upload.error, 400);
  location.assign(`/projects/${upload.project}/`);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const file = find(form, "input", HTMLInputElement).files?.[0];
  if (!file || form.ariaBusy) return;
  await reportTo(form, () => bringIn(file));
  progress.hide();
});
