/** What everyone is told of the rig: faults over the picture, its mode, and its events. */

import { make, part, write } from "../dom.js";

/**
 * @import { Link, State } from "./link.js"
 * @import { Video } from "./video.js"
 */

const KEPT_EVENTS = 100;
const TOAST_MS = 5000;
const NO_ZERO = "It was reset or just switched on. Only slow jogging works until it is homed or zero is set.";

let toastTimer = 0;

/** @param {string} text shown on the picture for a while */
export function toast(text) {
  clearTimeout(toastTimer);
  write(part("toast"), text);
  toastTimer = setTimeout(() => write(part("toast"), ""), TOAST_MS);
}

/**
 * Why the picture is not live.
 * @param {Link} link
 * @param {Video} video
 * @returns {string[] | null} a heading and the cause
 */
function blindness({ state, failures }, video) {
  if (!state && !failures) return ["Connecting", ""];
  if (!state) return ["No link to the server", "Trying again. A rig halts when its operator’s link drops."];
  const advice = `${state.notice} Check that “mercek rig” runs beside it.`;
  if (!state.online && !state.simulated) return ["The rig is offline", advice];
  if (!state.online) return [video.frame ? "The rig is offline" : "No video yet", state.notice];
  if (state.camera_fault) return ["No camera", state.camera_fault];
  if (!video.frame) return ["No video yet", "Waiting for the first frame."];
  return video.staleS ? ["The video is stale", `This picture is ${Math.round(video.staleS)} s old.`] : null;
}

/**
 * @param {State | null} state
 * @returns {string[][]} the class, heading and cause of each
 */
function alarms(state) {
  const found = [];
  if (state?.stopped_by) found.push(["", `Stopped by ${state.stopped_by}.`, "Nothing moves until Reset."]);
  if (state?.mount_fault) found.push(["", "Mount fault.", state.mount_fault]);
  else if (state?.online && !state.zeroed) found.push(["warn", "The mount has no zero.", NO_ZERO]);
  if (state?.warning) found.push(["warn", "Check the follow settings.", state.warning]);
  return found;
}

/**
 * @param {State | null} state
 * @returns {string[]} a badge's class and text
 */
function mode(state) {
  if (state?.stopped_by) return ["failed", "stopped"];
  if (!state?.online) return ["", state ? "offline" : "no link"];
  if (!state.motion) return ["", "motion off"];
  return ["running", state.mode === "following" ? `following ${state.followed}` : state.mode];
}

/** @param {Link} link */
function holder({ state, holdsControl }) {
  if (holdsControl) return "You have control.";
  if (!state?.holder) return "Nobody has control.";
  const isMine = state.holder.user === part("holder").dataset.user;
  return isMine ? "You have control in another window or program." : `${state.holder.name} has control.`;
}

/** @param {Link} link */
function showState(link) {
  const { state, config } = link;
  const [look, words] = mode(state);
  Object.assign(part("mode"), { className: `badge ${look}`, textContent: words });
  write(part("holder"), state ? holder(link) : "Not connected.");
  const lines = alarms(state).map(([kind, heading, cause]) => {
    const line = make("p", kind, ` ${cause}`);
    line.prepend(make("strong", "", heading));
    return line;
  });
  // An alert that is written again is read out again.
  const changed = part("alarms").textContent !== lines.map((line) => line.textContent).join("");
  if (changed) part("alarms").replaceChildren(...lines);
  const stored = config?.store_video ? "video" : config?.store_snapshots ? "snapshots" : "";
  Object.assign(part("recording"), { hidden: !(stored && state?.motion), textContent: `● storing ${stored}` });
  if (!state?.online) return;
  if (state.simulated) part("simulated").hidden = false;
  write(part("detector"), state.detector);
  write(part("why"), state.notes.join(" "));
  write(part("devices"), `Camera: ${state.camera} · Mount: ${state.mount}`);
}

/** @param {{text: string, kind: string}} event */
function showEvent({ text, kind }) {
  const line = make("li", "", text);
  line.prepend(make("span", "muted", new Date().toLocaleTimeString()));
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
  link.on("telemetry", ({ pose_deg: [pan, tilt] }) => (pose = `pan ${pan.toFixed(1)}° · tilt ${tilt.toFixed(1)}°`));
  video.whenDrawn.push(() => {
    frames += 1;
    if (!veil.hidden) showPicture();
  });
  setInterval(() => {
    const spanMs = performance.now() - countedMs;
    if (spanMs >= 2000) [fps, frames, countedMs] = [`${Math.round((1000 * frames) / spanMs)} fps`, 0, countedMs + spanMs];
    showPicture();
  }, 250);
}
