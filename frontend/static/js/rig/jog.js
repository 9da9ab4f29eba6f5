/** Jogging by keys or by the pad. It is repeated while held, and the rig ends it if that stops. */

/** @import { Link } from "./link.js" */

const REPEAT_MS = 100;
const SLOW = 0.25;
const PAD_REST = 0.12; // of its radius

/** @type {Record<string, number[]>} pan and tilt, by a key's place, which is alike in every layout */
const KEYS = {
  ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1],
  KeyA: [-1, 0], KeyD: [1, 0], KeyW: [0, 1], KeyS: [0, -1],
};

/**
 * Whether a key is the console's, and not a field's or the browser's.
 * @param {KeyboardEvent} event
 */
export function isShortcut(event) {
  const typing = event.target instanceof Element && event.target.matches("input, select, .events");
  return !(typing || event.ctrlKey || event.metaKey || event.altKey);
}

/**
 * @param {HTMLElement} pad
 * @param {Link} link
 * @param {() => boolean} mayJog
 * @returns {() => void} ends any jog, until the next press
 */
export function acceptJogs(pad, link, mayJog) {
  /** @type {Set<string>} */
  const keys = new Set();
  /** @type {{id: number, shares: number[]} | null} */
  let finger = null;
  let slow = false;
  let timer = 0;

  function shares() {
    /** @param {number} axis */
    const pressed = (axis) => Math.sign([...keys].reduce((sum, key) => sum + KEYS[key][axis], 0));
    const [pan, tilt] = finger?.shares ?? [0, 1].map((axis) => pressed(axis) * (slow ? SLOW : 1));
    pad.style.setProperty("--pan", `${pan}`);
    pad.style.setProperty("--tilt", `${tilt}`);
    return { pan, tilt };
  }

  function send() {
    clearTimeout(timer);
    link.command("jog", shares());
    if (finger || keys.size) timer = setTimeout(send, REPEAT_MS);
  }

  function end() {
    if (!finger && !keys.size) return;
    keys.clear();
    finger = null;
    if (link.holdsControl) return send();
    clearTimeout(timer);
    shares();
  }

  /** @param {PointerEvent} event */
  function touch(event) {
    const { left, top, width } = pad.getBoundingClientRect();
    const [pan, tilt] = [(2 * (event.clientX - left)) / width - 1, 1 - (2 * (event.clientY - top)) / width];
    const reach = Math.hypot(pan, tilt);
    const scale = reach < PAD_REST ? 0 : Math.min(reach, 1) / reach;
    finger = { id: event.pointerId, shares: [pan, tilt].map((share) => Math.round(100 * share * scale) / 100) };
  }

  addEventListener("keydown", (event) => {
    slow = event.shiftKey;
    // macOS reports no release of a key while Command is down.
    if (event.metaKey) end();
    if (!(event.code in KEYS && isShortcut(event) && mayJog())) return;
    event.preventDefault();
    // A key that is still down after a Stop or a dropped link must not start the jog again.
    if (event.repeat) return;
    keys.add(event.code);
    send();
  });
  addEventListener("keyup", (event) => {
    slow = event.shiftKey;
    if (keys.delete(event.code)) send();
  });

  pad.addEventListener("pointerdown", (event) => {
    if (event.button || !mayJog()) return;
    pad.setPointerCapture(event.pointerId);
    touch(event);
    send();
  });
  pad.addEventListener("pointermove", (event) => {
    if (finger?.id !== event.pointerId) return;
    touch(event);
    shares();
  });
  for (const type of ["pointerup", "pointercancel", "lostpointercapture"]) pad.addEventListener(type, end);
  pad.addEventListener("contextmenu", (event) => event.preventDefault()); // a long touch opens it

  addEventListener("blur", end);
  addEventListener("contextmenu", (event) => event.defaultPrevented || end()); // a menu takes the keys
  document.addEventListener("visibilitychange", end);
  link.on("state", () => mayJog() || end());
  return end;
}
