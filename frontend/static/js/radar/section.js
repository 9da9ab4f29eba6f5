/** A scene's cross-section, in which shapes and antennas are dragged or moved by arrow keys. */

import { t } from "../words.js";

/**
 * @typedef {Record<string, any>} Part a shape, source or receiver, as the API gives it
 * @typedef {Record<string, any> & {shapes: Part[], sources: Part[], receivers: Part[], materials: Part[]}} Scene
 * @typedef {(x: number, y: number) => void} Mover shifts something by whole cells
 */

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @returns {SVGElement}
 */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {Scene} scene
 * @param {Part} part
 * @returns {string}
 */
export function nameOf(scene, part) {
  if (part.waveform) return t("source {number}", { number: scene.sources.indexOf(part) + 1 });
  if (!part.shape) return t("receiver {name}", { name: part.name });
  const which = { material: part.material, number: scene.shapes.indexOf(part) + 1 };
  if (part.shape === "cylinder") return t("{material} cylinder {number}", which);
  return part.shape === "box" ? t("{material} box {number}", which) : t("{material} triangle {number}", which);
}

/**
 * @param {Part} part
 * @returns {[Part, string | number, string | number][]} where each of its points keeps x and y
 */
export function pointsOf(part) {
  if (part.shape === "triangle") return part.corners_m.map((/** @type {Part} */ corner) => [corner, 0, 1]);
  return part.shape === "box" ? [[part, "x0_m", "y0_m"], [part, "x1_m", "y1_m"]] : [[part, "x_m", "y_m"]];
}

/**
 * Darker for a higher permittivity.
 * @param {Scene} scene
 * @param {string} name
 * @returns {string}
 */
function colourOf(scene, name) {
  const material = scene.materials.find((one) => one.name === name);
  if (!material) return name === "pec" ? "#20262b" : "#eaf3f8";
  const hue = 35 + 67 * scene.materials.indexOf(material);
  return `hsl(${hue} 42% ${Math.max(28, 84 - 13 * Math.log(material.permittivity))}%)`;
}

export class Section {
  /**
   * @param {SVGSVGElement} root
   * @param {Scene} scene
   * @param {() => void} changed is called as something moves
   * @param {() => void} chosen is called when the choice changes
   */
  constructor(root, scene, changed, chosen) {
    this.root = root;
    this.scene = scene;
    this.changed = changed;
    this.chosen = chosen;
    /** @type {Part | undefined} */
    this.choice = undefined;
    /** @type {{move: Mover, x: number, y: number} | undefined} */
    this.drag = undefined;
    root.onpointermove = (event) => this.dragTo(event);
    root.onlostpointercapture = () => (this.drag = undefined);
  }

  /** @param {Part | undefined} part */
  choose(part) {
    this.choice = part;
    this.chosen();
    this.draw();
  }

  draw() {
    const { scene, root, choice } = this;
    const { width_m: width, height_m: height, pml_cells: pml, dx_m: dx, dy_m: dy } = scene;
    const focused = root.contains(document.activeElement);
    const mark = Math.max(width, height) / 60;
    const world = svg("g", { transform: `matrix(1 0 0 -1 0 ${height})` });
    world.append(svg("rect", { width, height, fill: colourOf(scene, "free_space") }));
    for (const part of [...scene.shapes, ...scene.sources, ...scene.receivers]) {
      const element = this.outline(part, mark);
      element.append(Object.assign(svg("title", {}), { textContent: nameOf(scene, part) }));
      element.setAttribute("role", "button");
      element.classList.toggle("selected", part === choice);
      Object.assign(element, { tabIndex: 0, onfocus: () => part === this.choice || this.choose(part) });
      world.append(this.movable(element, part, this.mover(pointsOf(part))));
    }
    const clear = { x: pml.left * dx, y: pml.bottom * dy, class: "pml" };
    const inside = { width: width - (pml.left + pml.right) * dx, height: height - (pml.bottom + pml.top) * dy };
    if (inside.width > 0 && inside.height > 0) world.append(svg("rect", { ...clear, ...inside }));
    if (choice?.shape) world.append(...this.handles(choice, mark));
    root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    root.replaceChildren(world);
    const selected = root.querySelector(".selected");
    if (focused && selected instanceof SVGElement) selected.focus();
  }

  /**
   * @param {Part} part
   * @param {number} mark the size of a marker, in metres
   * @returns {SVGElement}
   */
  outline(part, mark) {
    const { x_m: x, y_m: y, x0_m: left, y0_m: bottom } = part;
    const fill = part.shape ? colourOf(this.scene, part.material) : part.waveform ? "#d55e00" : "#0072b2";
    if (part.shape === "cylinder") return svg("circle", { cx: x, cy: y, r: part.radius_m, fill });
    if (part.shape === "box") {
      const size = { width: Math.max(0, part.x1_m - left), height: Math.max(0, part.y1_m - bottom) };
      return svg("rect", { x: left, y: bottom, ...size, fill });
    }
    const corners = part.corners_m ?? [[x, y], [x - mark, y + 2 * mark], [x + mark, y + 2 * mark]];
    return svg("polygon", { points: corners.join(" "), fill });
  }

  /**
   * @param {Part} shape
   * @param {number} mark
   * @returns {SVGElement[]} grips for its corners, or for its radius
   */
  handles(shape, mark) {
    /** @type {(x: number, y: number, move: Mover) => SVGElement} */
    const grip = (cx, cy, move) => this.movable(svg("circle", { cx, cy, r: mark / 2, class: "grip" }), shape, move);
    if (shape.shape !== "cylinder") {
      return pointsOf(shape).map(([owner, x, y]) => grip(owner[x], owner[y], this.mover([[owner, x, y]])));
    }
    const cell = this.scene.dx_m;
    /** @type {Mover} */
    const grow = (cells) => {
      shape.radius_m = rounded(Math.max(cell, shape.radius_m + cells * cell));
    };
    return [grip(shape.x_m + shape.radius_m + mark / 2, shape.y_m, grow)];
  }

  /**
   * @param {ReturnType<typeof pointsOf>} points
   * @returns {Mover} which keeps them inside the domain
   */
  mover(points) {
    const { width_m: width, height_m: height, dx_m: dx, dy_m: dy } = this.scene;
    return (right, up) => {
      for (const [axis, wanted, size] of [[1, right * dx, width], [2, up * dy, height]]) {
        const keys = points.map((point) => /** @type {[Part, string]} */ ([point[0], point[axis]]));
        const values = keys.map(([owner, key]) => owner[key]);
        const shift = Math.max(-Math.min(...values), Math.min(wanted, size - Math.max(...values)));
        for (const [owner, key] of keys) owner[key] = rounded(owner[key] + shift);
      }
    };
  }

  /**
   * @param {SVGElement} element
   * @param {Part} part
   * @param {Mover} move
   * @returns {SVGElement}
   */
  movable(element, part, move) {
    element.onpointerdown = (event) => {
      event.preventDefault();
      this.root.setPointerCapture(event.pointerId);
      this.drag = { move, ...this.cellAt(event) };
      element.focus();
      this.choose(part);
    };
    element.onkeydown = (event) => {
      const arrow = Reflect.get(ARROWS, event.key);
      if (!arrow) return;
      event.preventDefault();
      const cells = event.shiftKey ? 10 : 1;
      move(arrow[0] * cells, arrow[1] * cells);
      this.changed();
    };
    return element;
  }

  /** @param {PointerEvent} event */
  dragTo(event) {
    const { x, y } = this.cellAt(event);
    if (!this.drag || (x === this.drag.x && y === this.drag.y)) return;
    this.drag.move(x - this.drag.x, y - this.drag.y);
    Object.assign(this.drag, { x, y });
    this.changed();
  }

  /**
   * @param {PointerEvent} event
   * @returns {{x: number, y: number}}
   */
  cellAt(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM()?.inverse());
    return { x: Math.round(point.x / this.scene.dx_m), y: -Math.round(point.y / this.scene.dy_m) };
  }
}

/**
 * @param {number} metres
 * @returns {number} without the dust of repeated sums
 */
export function rounded(metres) {
  return Number(metres.toFixed(9));
}
