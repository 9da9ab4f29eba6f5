/** Keeps the parts of a page that are marked `data-fresh` up to date, without leaving it. */

import { findAll, pause } from "./dom.js";
import { showPictured } from "./pictured.js";
import { drawPlots, keepPlots } from "./plots.js";
import { LANGUAGE } from "./words.js";

const EVERY_MS = 700;
// English is read in many countries, so there the browser says in which order.
const TIMES = new Intl.DateTimeFormat(LANGUAGE === "en" ? undefined : LANGUAGE, { dateStyle: "medium", timeStyle: "short" });
let following = false;

/**
 * Finishes what the server rendered: local times and plots.
 * @param {ParentNode} root
 */
export function enliven(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = TIMES.format(new Date(time.dateTime));
  drawPlots(root);
  showPictured(root);
}

export async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok || response.redirected) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement?.id;
  for (const old of findAll(document, "[data-fresh]")) {
    const fresh = page.getElementById(old.id);
    if (!fresh) continue;
    for (const box of findAll(old, "input:checked")) {
      page.getElementById(box.id)?.setAttribute("checked", "");
    }
    keepPlots(old, fresh);
    const scrolled = findAll(old, ".scroll").map((box) => box.scrollLeft);
    old.replaceWith(fresh);
    findAll(fresh, ".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
    enliven(fresh);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Refreshes for as long as the server marks something as `data-unsettled[=MS]`. */
export async function followChanges() {
  if (following) return;
  following = true;
  for (let mark; (mark = document.querySelector("[data-unsettled]")); ) {
    await pause(Number(mark.getAttribute("data-unsettled")) || EVERY_MS);
    if (!document.hidden) await refresh().catch(() => pause(5 * EVERY_MS));
  }
  following = false;
}
