/** Buttons for the tracks in view and for the presets, which make both work by keyboard. */

import { call } from "../api.js";
import { smallButton } from "../controls.js";
import { find, make, part, write } from "../dom.js";
import { t } from "../words.js";
import { isShortcut } from "./jog.js";
import { isInView, trackName } from "./marks.js";
import { poseInWords, toast } from "./status.js";

/**
 * @import { Config, Link } from "./link.js"
 * @import { Video } from "./video.js"
 */

/**
 * @param {Video} video
 * @param {() => boolean} mayAim
 * @param {() => void} changed
 */
export function offerTracks(video, mayAim, changed) {
  const [list, { link }] = [part("tracks"), video];
  /** @type {Map<number, HTMLElement>} kept from frame to frame, so that focus stays */
  const buttons = new Map();

  video.whenDrawn.push((frame) => {
    const tracks = frame.tracks.filter((track) => isInView(track, frame));
    for (const [number, button] of buttons) {
      if (tracks.some(({ track }) => track === number)) continue;
      if (button === document.activeElement) list.focus({ preventScroll: true });
      button.remove();
      buttons.delete(number);
    }
    for (const one of tracks) {
      const button = buttons.get(one.track) ?? add(one.track);
      const pressed = `${one.track === frame.followed}`;
      write(button, trackName(one));
      if (button.ariaPressed !== pressed) button.ariaPressed = pressed;
    }
  });

  /** @param {number} track */
  function add(track) {
    const button = make("button", "");
    button.onclick = () => mayAim() && link.command("follow", { track });
    button.dataset.needs = "axes";
    buttons.set(track, button);
    list.append(button);
    changed();
    return button;
  }

  addEventListener("keydown", (event) => {
    if (event.key.toLowerCase() !== "n" || event.repeat || !isShortcut(event) || !mayAim()) return;
    const numbers = [...buttons.keys()];
    const track = numbers[(numbers.indexOf(link.state?.followed ?? -1) + 1) % numbers.length];
    if (numbers.length) link.command("follow", { track });
    else toast(t("Nothing is tracked."));
  });
}

/**
 * @param {Link} link
 * @param {string} rest
 * @param {() => void} changed
 */
export function offerPresets(link, rest, changed) {
  const [list, form] = [part("presets"), find(document, "#new-preset", HTMLFormElement)];
  /** @param {Error} error */
  const complain = (error) => toast(error.message);

  link.on("config", (/** @type {Config} */ { presets }) => {
    const hadFocus = list.contains(document.activeElement);
    const chips = presets.map(({ name, pan_deg, tilt_deg }) => {
      const [chip, button] = [make("span", ""), make("button", "", name)];
      button.title = poseInWords([pan_deg, tilt_deg]);
      button.dataset.needs = "zero";
      button.onclick = () => link.command("preset", { name });
      const remove = smallButton("×", t("Remove {name}", { name }), () => {
        call("DELETE", `${rest}presets/?${new URLSearchParams({ name })}`).catch(complain);
      });
      remove.dataset.needs = "control";
      chip.append(button, remove);
      return chip;
    });
    list.replaceChildren(...chips);
    if (hadFocus) list.focus();
    changed();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const name = new FormData(form).get("name");
    call("POST", `${rest}presets/`, { name }).then(() => form.reset(), complain);
  });
}
