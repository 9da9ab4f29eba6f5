/** An operator's controls: Stop, control, motion, and what each of the others needs first. */

import { call } from "../api.js";
import { find, findAll, part, write } from "../dom.js";
import { t } from "../words.js";
import { offerPresets, offerTracks } from "./choices.js";
import { acceptJogs } from "./jog.js";
import { acceptPointing } from "./pointing.js";
import { keepSettings } from "./settings.js";
import { toast } from "./status.js";

/**
 * @import { Link } from "./link.js"
 * @import { Video } from "./video.js"
 * @typedef {"control" | "mount" | "motion" | "zero" | "sight" | "axes"} Need each includes those before it
 */

const STOP_REPLY_MS = 500;
const READY = matchMedia("(hover: none)").matches
  ? t("Tap a subject to follow it, or drag a box around it. Hold the pad to jog.")
  : t("Click a subject to follow it, or drag a box around it. Hold the pad or the arrow keys to jog.");

/**
 * @param {Link} link
 * @param {Need} need
 * @returns {string} the next step towards it, or nothing once it is met
 */
function obstacle({ state, holdsControl }, need) {
  if (!state?.online) return t("The controls wait for the rig.");
  if (state.stopped_by && !holdsControl) return t("Reset once it is safe. Motion stays off.");
  if (!holdsControl) return state.holder ? t("Taking over switches motion off.") : t("Take control to move the camera.");
  if (need === "control") return "";
  if (state.mount_fault && !state.stopped_by) return state.mount_fault;
  if (need === "mount") return "";
  if (state.stopped_by) return t("Reset once it is safe. Motion stays off.");
  if (!state.motion) return t("Switch motion on once the mount is clear.");
  if (need === "motion") return "";
  if (!state.zeroed) return t("Jog to straight ahead and set zero here, or home the mount.");
  if (need === "zero") return "";
  if (need === "sight" || state.camera_fault || state.may_follow) return state.camera_fault;
  return t("Aim at a still scene and press Calibrate, before this rig follows anyone.");
}

/**
 * Stop goes by the socket, and by REST too unless the rig answers at once.
 * @param {Link} link
 * @param {string} rest
 * @param {() => void} endJog
 */
function acceptStop(link, rest, endJog) {
  let [sent, answered] = [0, 0];

  async function fallBack() {
    await call("POST", `${rest}stop/`, undefined, AbortSignal.timeout(6000)).catch((error) => {
      toast(t("Stop is not confirmed. {cause} Use the rig’s own emergency stop.", { cause: error.message }));
    });
  }

  function stop() {
    const id = ++sent;
    if (link.command("stop", { id })) setTimeout(() => answered < id && fallBack(), STOP_REPLY_MS);
    else fallBack();
    endJog();
  }

  link.on("reply", (reply) => {
    if (reply.command === "stop") answered = reply.id;
  });
  // A second finger makes no click, and a press comes sooner than one.
  part("stop").addEventListener("pointerdown", stop);
  part("stop").addEventListener("click", () => link.state?.stopped_by || stop());
  addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), { capture: true });
}

/**
 * A phone that is not touched goes dark, which hides Stop and soon ends control.
 * @param {Link} link
 */
function keepScreenOn(link) {
  /** @type {Promise<WakeLockSentinel | null> | null} */
  let lock = null;

  function update() {
    const isWanted = Boolean(link.holdsControl && link.state?.motion && !document.hidden);
    if (isWanted === Boolean(lock)) return;
    lock?.then((held) => held?.release());
    lock = isWanted ? navigator.wakeLock.request().catch(() => null) : null;
  }

  if (!navigator.wakeLock) return; // browsers offer it over HTTPS and on localhost only
  link.on("state", update);
  document.addEventListener("visibilitychange", update);
}

/**
 * @param {HTMLElement} root
 * @param {Link} link
 * @param {Video} video
 */
export function operate(root, link, video) {
  const rest = root.dataset.rest ?? "";
  const [take, motion, reset] = ["take", "motion", "reset"].map((id) => find(root, `#${id}`, HTMLButtonElement));

  function showControls() {
    const { state, holdsControl } = link;
    const [focused, stopped] = [document.activeElement, Boolean(state?.stopped_by)];
    write(take, holdsControl ? t("Give up control") : state?.holder ? t("Take over") : t("Take control"));
    take.disabled = reset.disabled = !state?.online;
    take.classList.toggle("primary", !take.disabled && !state?.holder && !stopped);
    write(motion, state?.motion ? t("Switch motion off") : t("Switch motion on"));
    motion.disabled = !holdsControl;
    motion.classList.toggle("primary", holdsControl && !state?.motion);
    // A mount's own emergency stop is released by Reset too.
    reset.hidden = !(stopped || state?.mount_fault);
    motion.hidden = !reset.hidden && !state?.motion;
    if (focused === reset && reset.hidden) take.focus();
    write(part("hint"), obstacle(link, "axes") || READY);
    for (const control of findAll(root, "[data-needs]")) {
      const barred = Boolean(obstacle(link, /** @type {Need} */ (control.dataset.needs)));
      if (control instanceof HTMLButtonElement) control.disabled = barred;
      else control.ariaDisabled = `${barred}`;
    }
    video.canvas.classList.toggle("aiming", !obstacle(link, "axes"));
  }

  function mayAim() {
    const reason = obstacle(link, "axes") || (video.staleS ? t("The video is stale.") : "");
    toast(reason);
    return !reason;
  }

  acceptStop(link, rest, acceptJogs(part("pad"), link, () => !obstacle(link, "motion")));
  acceptPointing(video, mayAim);
  offerTracks(video, mayAim, showControls);
  offerPresets(link, rest, showControls);
  keepSettings(link, rest);
  keepScreenOn(link);
  take.onclick = () => {
    if (link.holdsControl) link.command("give_up");
    else link.command("take", { force: Boolean(link.state?.holder) });
  };
  // Reset gives its place to this button, and a double click on it must not switch motion on.
  motion.onclick = (event) => link.command("motion", { on: !link.state?.motion && event.detail < 2 });
  part("centre").onclick = () => link.command("go_to", { pan_deg: 0, tilt_deg: 0 });
  part("set-zero").onclick = () => link.command("set_zero");
  for (const button of findAll(root, "[data-command]")) {
    button.onclick = () => link.command(button.dataset.command ?? "");
  }
  link.on("state", showControls);
  link.on("reply", (reply) => reply.detail && toast(reply.detail));
}
