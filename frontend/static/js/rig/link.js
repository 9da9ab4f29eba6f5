/** The console's websocket, which dials again by itself. hardware/rig/protocol.py has its messages. */

/**
 * @typedef {{time_s: number, pose_deg: number[], speed_dps: number[], error_deg: number[] | null,
 *   on_target: boolean, delay_ms: number | null, fps: number}} Telemetry
 * @typedef {{track: number, label: string, score: number, box: number[], seen: boolean}} Track
 * @typedef {{number: number, time_s: number, captured_unix_s: number, width: number, height: number,
 *   detector: string, tracks: Track[], followed: number | null, locked: boolean, telemetry: Telemetry}} Frame
 * @typedef {{online: boolean, notice: string, simulated: boolean, camera: string, mount: string,
 *   detector: string, notes: string[], camera_fault: string, mount_fault: string, zeroed: boolean,
 *   may_follow: boolean, warning: string,
 *   stopped_by: string, motion: boolean, holder: {client: string, user: string, name: string} | null,
 *   mode: string, followed: number | null}} State
 * @typedef {{settings: Record<string, any>, presets: {name: string, pan_deg: number, tilt_deg: number}[],
 *   store_video: boolean, store_snapshots: boolean}} Config
 */

const RECONNECT_MS = 500;
const HEARTBEAT_MS = 400;
const LONGEST_PAUSE_MS = 4000;
// A link can die without closing. A rig that is online is never this quiet.
const SILENT_S = { online: 6, offline: 60 };

export class Link {
  /** @type {State | null} null while the server is out of reach */
  state = null;
  /** @type {Config | null} */
  config = null;
  client = "";
  failures = 0;
  /** @type {number | null} the rig's clock, as last heard */
  timeS = null;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {Record<string, ((message: any) => void)[]>} */
  #listeners = {};
  #silentS = 0;
  #sentMs = 0;

  /** @param {string} path */
  constructor(path) {
    this.url = `${location.origin.replace("http", "ws")}${path}`;
    // Counted in ticks, since a page that was busy has not yet read what came meanwhile.
    setInterval(() => {
      const limit = this.state && !this.state.online ? SILENT_S.offline : SILENT_S.online;
      if (this.#socket && ++this.#silentS > limit) this.#drop();
    }, 1000);
    // A page that the browser keeps for its Back button must not keep control.
    addEventListener("pagehide", () => this.#drop());
  }

  get holdsControl() {
    return this.state?.holder?.client === this.client;
  }

  /**
   * @param {string} type of message. `state` also tells of a dropped link, with null.
   * @param {(message: any) => void} listener
   */
  on(type, listener) {
    (this.#listeners[type] ??= []).push(listener);
  }

  connect() {
    this.#silentS = 0;
    this.#socket = Object.assign(new WebSocket(this.url), { binaryType: "arraybuffer" });
    this.#socket.onmessage = ({ data }) => this.#hear(typeof data === "string" ? JSON.parse(data) : unpack(data));
    this.#socket.onclose = () => this.#drop();
  }

  /**
   * Nothing is queued for later: a command is about the picture of the moment.
   * @param {string} type
   * @param {object} [fields]
   */
  command(type, fields = {}) {
    return this.#send({ type, seen_s: this.timeS, ...fields });
  }

  /** @param {number} frame */
  acknowledge(frame) {
    this.#send({ type: "ack", frame });
  }

  /**
   * @param {object} message
   * @returns {boolean} whether it left
   */
  #send(message) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    this.#sentMs = performance.now();
    return true;
  }

  /** @param {any} message */
  #hear(message) {
    this.#silentS = this.failures = 0;
    if (message.type === "welcome") this.client = message.client;
    if (message.type === "config") this.config = message;
    if (message.type === "state") this.state = message;
    if (message.type !== "frame") this.timeS = message.time_s ?? this.timeS;
    // In answer to the rig's telemetry, since a hidden tab's timers may fire only once a minute.
    if (this.holdsControl && performance.now() - this.#sentMs > HEARTBEAT_MS) this.#send({ type: "alive" });
    for (const listener of this.#listeners[message.type] ?? []) listener(message);
  }

  #drop() {
    if (!this.#socket) return;
    Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = this.state = this.timeS = null;
    setTimeout(() => this.connect(), Math.min(RECONNECT_MS * ++this.failures, LONGEST_PAUSE_MS));
    for (const listener of this.#listeners.state ?? []) listener(null);
  }
}

/**
 * @param {ArrayBuffer} packed
 * @returns {Frame & {jpeg: Uint8Array}}
 */
function unpack(packed) {
  const end = 4 + new DataView(packed).getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(packed, 4, end - 4)));
  return { ...header, jpeg: new Uint8Array(packed, end) };
}
