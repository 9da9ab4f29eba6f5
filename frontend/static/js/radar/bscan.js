/** A B-scan from the server, as a Plotly figure. */

import { t } from "../words.js";

/**
 * @typedef {object} View
 * @property {string} greys base64 bytes, row by row
 * @property {number} rows
 * @property {number} columns
 * @property {number} first_position
 * @property {number} position_step
 * @property {number} first_time_ns
 * @property {number} time_step_ns
 * @property {number[]} positions the whole line's ends
 * @property {number[]} times_ns
 * @property {string} unit of positions: "m" or "trace"
 * @property {{position: number, step: number, time_ns: number, dt_ns: number}} file_axes
 * @property {string[]} notes
 */

/**
 * @param {string} unit of positions
 * @returns {string}
 */
export function unitName(unit) {
  return unit === "m" ? unit : t("trace");
}

/**
 * @param {View} view
 * @param {number[]} [positions] the range to show
 * @param {number[]} [times]
 * @returns {import("../plots.js").Figure}
 */
export function bscanFigure(view, positions = view.positions, times = view.times_ns) {
  const heatmap = {
    type: "heatmap",
    z: { dtype: "u1", bdata: view.greys, shape: `${view.rows},${view.columns}` },
    x0: view.first_position,
    dx: view.position_step,
    y0: view.first_time_ns,
    dy: view.time_step_ns,
    zmin: 0,
    zmax: 255,
    zsmooth: "fast",
    xgap: 0,
    ygap: 0,
    colorscale: [[0, "black"], [1, "white"]],
    showscale: false,
    hovertemplate: `%{x:.5~g} ${unitName(view.unit)}, %{y:.4~g} ns<extra></extra>`,
  };
  const layout = {
    height: 480,
    showlegend: false,
    xaxis: { title: { text: view.unit === "m" ? t("Position (m)") : t("Trace") }, range: [...positions], showgrid: false, zeroline: false },
    yaxis: { title: { text: t("Time (ns)") }, range: [times[1], times[0]], showgrid: false, zeroline: false },
  };
  return { data: [heatmap], layout };
}
