/** A run's pictures, one at a time. An element of its own, as it arrives when the run ends. */

import { call } from "../api.js";
import { find, write } from "../dom.js";
import { newestOnly } from "../newest.js";
import { Comparison } from "./comparison.js";

class RestoredPictures extends HTMLElement {
  /** @type {Comparison | undefined} */
  comparison;

  connectedCallback() {
    this.comparison = new Comparison(this);
    stepThrough(this.comparison, this.dataset.run ?? "");
  }

  disconnectedCallback() {
    this.comparison?.map.remove();
  }
}

/**
 * @param {Comparison} comparison
 * @param {string} run its id
 */
function stepThrough(comparison, run) {
  const field = find(comparison.root, "[name=number]", HTMLInputElement);
  const [previous, next] = ["previous", "next"].map((name) => comparison.part(`[name=${name}]`));
  const count = Number(field.max);
  let [wanted, shown] = [1, 0];

  const update = newestOnly(async () => {
    const number = wanted;
    const url = `/api/v1/restorations/${run}/pictures/${number}/`;
    const isStale = () => number !== wanted || !comparison.root.isConnected;
    if (shown !== number) {
      const [picture, pyramid] = await Promise.all([call("GET", url), call("GET", `${url}before/tiles/`)]);
      if (isStale()) return;
      shown = number;
      comparison.open(`${url}before/`, pyramid);
      comparison.showKernel(picture.kernel);
      write(comparison.part(".name"), picture.file);
      write(comparison.part(".finding"), `${picture.found} Mercek ${picture.done}.`);
      const path = picture.restored.split("/").map(encodeURIComponent).join("/");
      comparison.part(".one").setAttribute("href", `/api/v1/runs/${run}/files/${path}/`);
    }
    const { side } = comparison;
    if (comparison.layers[side]) return;
    const pyramid = await call("GET", `${url}${side}/tiles/`);
    if (isStale()) return;
    comparison.showTiles(side, `${url}${side}/`, pyramid);
    if (side === "difference") comparison.explain(pyramid.notes);
  }, comparison.part(".stage-status"));

  /** @param {number} number */
  function go(number) {
    wanted = Math.min(Math.max(Math.round(number) || 1, 1), count);
    field.valueAsNumber = wanted;
    previous.ariaDisabled = `${wanted === 1}`;
    next.ariaDisabled = `${wanted === count}`;
    history.replaceState(null, "", wanted > 1 ? `?picture=${wanted}` : location.pathname);
    update();
  }

  previous.onclick = () => go(wanted - 1);
  next.onclick = () => go(wanted + 1);
  field.onchange = () => go(field.valueAsNumber);
  comparison.onSide = update;
  go(Number(new URLSearchParams(location.search).get("picture")));
}

customElements.define("restored-pictures", RestoredPictures);
