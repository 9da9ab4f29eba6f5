/** What everyone is told of the rig: faults over the picture, its mode, and its events. */

import { make, part, write } from "../dom.js";
import { fixed, LANGUAGE, t } from "../words.js";

/**
 * @import { Link, State } from "./link.js"
 * @import { Video } from "./video.js"
 */

const KEPT_EVENTS = 100;
const TOAST_MS = 5000;
const NO_ZERO = t("It was reset or just switched on. Only slow jogging works until it is homed or zero is set.");
/** @type {Record<string, string>} by the modes of hardware/follow/status.py */
const MODES = {
  resting: t("resting"), jogging: t("jogging"), moving: t("turning"), homing: t("homing"),
  calibrating: t("calibrating"), searching: t("searching"), coasting: t("coasting"),
  waiting: t("waiting for it"), returning: t("returning"),
};

let toastTimer = 0;

/** @param {string} text shown on the picture for a while */
export function toast(text) {
  clearTimeout(toastTimer);
  write(part("toast"), text);
  toastTimer = setTimeout(() => write(part("toast"), ""), TOAST_MS);
}

/** @param {number[]} pose in degrees */
export function poseInWords([pan, tilt]) {
  return t("pan {pan}° · tilt {tilt}°", { pan: fixed(pan, 1), tilt: fixed(tilt, 1) });
}

/**
 * Why the picture is not live.
 * @param {Link} link
 * @param {Video} video
 * @returns {string[] | null} a heading and the cause
 */
function blindness({ state, failures }, video) {
  if (!state && !failures) return [t("Connecting"), ""];
  if (!state) return [t("No link to the server"), t("Trying again. A rig halts when its operator’s link drops.")];
  const advice = `${state.notice} ${t("Check that “mercek rig” runs beside it.")}`;
  if (!state.online && !state.simulated) return [t("The rig is offline"), advice];
  if (!state.online) return [video.frame ? t("The rig is offline") : t("No video yet"), state.notice];
  if (state.camera_fault) return [t("No camera"), state.camera_fault];
  if (!video.frame) return [t("No video yet"), t("Waiting for the first frame.")];
  if (!video.staleS) return null;
  return [t("The video is stale"), t("This picture is {seconds} s old.", { seconds: Math.round(video.staleS) })];
}

/**
 * @param {State | null} state
 * @returns {string[][]} the class, heading and cause of each
 */
function alarms(state) {
  const found = [];
  if (state?.stopped_by) found.push(["", t("Stopped by {name}.", { name: state.stopped_by }), t("Nothing moves until Reset.")]);
  if (state?.mount_fault) found.push(["", t("Mount fault."), state.mount_fault]);
  else if (state?.online && !state.zeroed) found.push(["warn", t("The mount has no zero."), NO_ZERO]);
  if (state?.warning) found.push(["warn", t("Check the follow settings."), state.warning]);
  return found;
}

/**
 * @param {State | null} state
 * @returns {string[]} a badge's class and text
 */
function mode(state) {
  if (state?.stopped_by) return ["failed", t("stopped")];
  if (!state?.online) return ["", state ? t("offline") : t("no link")];
  if (!state.motion) return ["", t("motion off")];
  if (state.mode === "following") return ["running", t("following {track}", { track: state.followed ?? "" })];
  return ["running", MODES[state.mode] ?? state.mode];
}

/** @param {Link} link */
function holder({ state, holdsControl }) {
  if (holdsControl) return t("You have control.");
  if (!state?.holder) return t("Nobody has control.");
  if (state.holder.user === part("holder").dataset.user) return t("You have control in another window or program.");
  return t("{name} has control.", { name: state.holder.name });
}

/** @param {Link} link */
function showState(link) {
  const { state, config } = link;
  const [look, words] = mode(state);
  Object.assign(part("mode"), { className: `badge ${look}`, textContent: words });
  write(part("holder"), state ? holder(link) : t("Not connected."));
  const lines = alarms(state).map(([kind, heading, cause]) => {
    const line = make("p", kind, ` ${cause}`);
    line.prepend(make("strong", "", heading));
    return line;
  });
  // An alert that is written again is read out again.
  const changed = part("alarms").textContent !== lines.map((line) => line.textContent).join("");
  if (changed) part("alarms").replaceChildren(...lines);
  const stored = config?.store_video ? t("storing video") : config?.store_snapshots ? t("storing snapshots") : "";
  Object.assign(part("recording"), { hidden: !(stored && state?.motion), textContent: `● ${stored}` });
  if (!state?.online) return;
  if (state.simulated) part("simulated").hidden = false;
  write(part("detector"), state.detector);
  write(part("why"), state.notes.join(" "));
  write(part("devices"), t("Camera: {camera} · Mount: {mount}", { camera: state.camera, mount: state.mount }));
}

/** @param {{text: string, kind: string}} event */
function showEvent({ text, kind }) {
  const line = make("li", "", ` ${text}`);
  line.prepend(make("span", "muted", new Date().toLocaleTimeString(LANGUAGE, { hourCycle: "h23" })));
  part("events").prepend(line);
  part("events").children[KEPT_EVENTS]?.remove();
  if (["calibrated", "calibration_failed", "stopped"].includes(kind)) toast(text);
}

/**
 * @param {Link} link
 * @param {Video} video
 */
export function showStatus(link, video) {
  const veil = part("veil");
  let [frames, countedMs] = [0, performance.now()];
  let [pose, fps] = ["", ""];

  function showPicture() {
    const reason = blindness(link, video);
    veil.hidden = !reason;
    reason?.forEach((text, index) => write(veil.children[index], text));
    write(part("pose"), link.state?.online ? pose : "");
    write(part("fps"), reason ? "" : fps);
    if (reason) [frames, countedMs, fps] = [0, performance.now(), ""];
  }

  link.on("config", () => showState(link));
  link.on("state", () => showState(link));
  link.on("state", showPicture);
  link.on("event", showEvent);
  link.on("telemetry", (telemetry) => (pose = poseInWords(telemetry.pose_deg)));
  video.whenDrawn.push(() => {
    frames += 1;
    if (!veil.hidden) showPicture();
  });
  setInterval(() => {
    const spanMs = performance.now() - countedMs;
    const rate = Math.round((1000 * frames) / spanMs);
    if (spanMs >= 2000) [fps, frames, countedMs] = [t("{rate} fps", { rate }), 0, countedMs + spanMs];
    showPicture();
  }, 250);
}
