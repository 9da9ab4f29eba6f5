/** Lets an editor ask as often as it likes without building a queue on the server. */

import { find, findAll } from "./dom.js";

/**
 * At most one call of `work` is under way. Asking meanwhile makes one more call after it, which
 * reads the state as it is by then.
 * @param {() => Promise<unknown>} work
 * @param {HTMLElement} status shows that it is busy, and why it failed
 * @returns {() => Promise<void>}
 */
export function newestOnly(work, status) {
  let wanted = false;
  let busy = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    status.ariaBusy = "true";
    while (wanted) {
      wanted = false;
      try {
        await work();
        status.textContent = "";
      } catch (error) {
        status.textContent = error instanceof Error ? error.message : String(error);
      }
    }
    busy = false;
    status.ariaBusy = null;
  };
}

/**
 * Gives each `data-do` button its action. A press during the action is ignored, and a failure
 * shows in the `.error` of the button's section.
 * @param {Record<string, () => Promise<unknown>>} actions
 */
export function bindActions(actions) {
  for (const button of findAll(document, "[data-do]")) {
    const status = find(button.closest("section") ?? document, ".error", HTMLElement);
    const act = newestOnly(actions[button.dataset.do ?? ""], status);
    button.onclick = () => status.ariaBusy || act();
  }
}
