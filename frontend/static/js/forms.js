/**
 * Forms that speak to the REST API.
 *
 * `data-api="METHOD URL"` says where; `data-confirm` asks first. Afterwards the page goes to
 * `data-then`, or shows `data-say` in the form's output, or loads again. `{name}` in either
 * stands for that field of the answer. Their `method="dialog"` keeps the browser from sending
 * them itself, perhaps with a password in the address, before this script has loaded.
 * A button's own `data-` attributes take the place of its form's.
 */

import { ApiError, call } from "./api.js";
import { findAll, make } from "./dom.js";
import { refresh } from "./refresh.js";

/** @param {SubmitEvent} event */
export async function submitToApi(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  // Not form.dataset, which a field called "dataset" would hide.
  const [api, then, say, question] = ["api", "then", "say", "confirm"].map((name) =>
    event.submitter?.getAttribute(`data-${name}`) ?? form.getAttribute(`data-${name}`),
  );
  if (!api) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  const [method, url] = api.split(" ");
  await reportTo(form, async () => {
    const answer = await call(method, url, bodyOf(form, event.submitter));
    /** @param {string} text */
    const filled = (text) => text.replace(/\{(\w+)\}/g, (_, name) => answer[name]);
    if (then) {
      location.assign(filled(then));
    } else if (say) {
      form.reset();
      form.querySelector("output")?.replaceChildren(filled(say));
      await refresh();
    } else {
      location.reload();
    }
  });
}

/**
 * Marks the form as busy during the work, and shows in it what the API refuses.
 * @param {HTMLFormElement} form
 * @param {() => Promise<unknown>} work
 */
export async function reportTo(form, work) {
  form.ariaBusy = "true";
  for (const old of findAll(form, ".error")) old.remove();
  for (const field of findAll(form, "[aria-invalid]")) field.ariaInvalid = null;
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    showError(form, error);
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter] adds its own value, if it has a name
 * @returns {Record<string, any>} its values, with `NAME[]` as a list, and `params.NAME` nested unless empty
 */
export function bodyOf(form, submitter) {
  const data = new FormData(form, submitter);
  if (form.enctype === "multipart/form-data") return data;
  for (const input of form.querySelectorAll("input")) {
    if ("decimal" in input.dataset && data.has(input.name)) data.set(input.name, input.value.replace(",", "."));
  }
  /** @type {Record<string, any>} */
  const body = {};
  for (const [name, value] of data) {
    const [outer, inner] = name.split(".");
    if (name.endsWith("[]")) (body[name.slice(0, -2)] ??= []).push(value);
    else if (!inner) body[name] = value;
    else if (value !== "") body[outer] = { ...body[outer], [inner]: value };
  }
  return body;
}

/**
 * Puts each message beside its field, or the whole of it at the end of the form.
 * @param {HTMLFormElement} form
 * @param {ApiError} error
 */
function showError(form, error) {
  let placed = false;
  for (const input of findAll(form, ".field [name]")) {
    const message = error.fields[input.getAttribute("name")?.replace("params.", "") ?? ""];
    if (!message) continue;
    input.ariaInvalid = "true";
    input.closest("details")?.setAttribute("open", "");
    // In a one-line form, a message inside the field would push its neighbours out of line.
    (input.closest(".row") ?? input.closest(".field"))?.append(alertOf(message));
    if (!placed) input.focus();
    placed = true;
  }
  if (!placed) form.append(alertOf(error.message));
}

/**
 * @param {string} message
 * @returns {HTMLElement}
 */
function alertOf(message) {
  return Object.assign(make("p", "error", message), { role: "alert" });
}
