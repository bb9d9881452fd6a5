// What all charts share: axes, the maps between values and pixels, and the marks of the classes.

/** @import { Child } from "../core/dom.js" */
/** @import { Size } from "../types.js" */
import { h } from "../core/dom.js";
import { number, shortened } from "../core/format.js";

/**
 * @typedef {ReturnType<typeof chart>} Chart
 * @typedef {object} ChartOptions
 * @property {string[]} [titles]
 * @property {boolean} [sameScale] Whether a unit is as long on both axes.
 * @property {boolean} [wholeX] Whether the horizontal axis counts whole things.
 * @property {[number, string][]} [xTicks] The marks of the horizontal axis, if they are no round numbers.
 * @property {(value: number) => string} [yText]
 */

// Each is about 1 in radius. A class is told by its shape as well as by its colour.
const SHAPES = [
  "M-.85-.85H.85V.85H-.85z",
  "M1 0A1 1 0 1 1-1 0A1 1 0 1 1 1 0",
  "M0-1.2L1.15.85H-1.15z",
  "M0-1.25L1.15 0 0 1.25-1.15 0z",
  "M0 1.2L1.15-.85H-1.15z",
  "M-.4-1.1H.4V-.4H1.1V.4H.4V1.1H-.4V.4H-1.1V-.4H-.4z",
  "M-1.2 0L.85-1.15V1.15z",
  "M-1.1-1.1H1.1L.3 0 1.1 1.1H-1.1L-.3 0z",
  "M1.2 0L-.85-1.15V1.15z",
  "M-1.2-.5H1.2V.5H-1.2z",
];

/** @param {number} index The position of a class among the model's. */
export const classColour = (index) => `var(--class-${index % SHAPES.length})`;

/**
 * @param {number} index
 * @param {number[]} pixel
 * @param {number} radius
 */
export function mark(index, [x, y], radius) {
  const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)}) scale(${radius.toFixed(1)})`;
  return h("path.mark", { d: SHAPES[index % SHAPES.length], transform, style: { fill: classColour(index) } });
}

/** @param {number} index */
export const classIcon = (index) =>
  h("svg.icon", { viewBox: "-8 -8 16 16", "aria-hidden": true }, mark(index, [0, 0], 6));

/** @param {number[][]} pixels */
export const pathOf = (pixels) =>
  pixels.map(([x, y], at) => `${at ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");

/**
 * @param {string} look
 * @param {number[][]} pixels
 */
export const line = (look, pixels) => pixels.length > 1 && h(`path.${look}`, { d: pathOf(pixels) });

/**
 * @param {string} look
 * @param {number[]} pixel
 * @param {number} r
 */
export const circle = (look, [cx, cy], r) => h(`circle.${look}`, { cx, cy, r });

/**
 * A chart that stretches to the width of its panel.
 * @param {Size} size
 * @param {string} description
 * @param {Child[]} children
 */
export const picture = ({ width, height }, description, ...children) =>
  h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, children);

/**
 * Returns the next of 1, 2 and 5 times a power of ten.
 * @param {number} least
 */
export function roundGap(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} gap
 */
function multiples(low, high, gap) {
  const first = Math.ceil(low / gap - 1e-9);
  const length = Math.min(40, Math.floor(high / gap + 1e-9) - first + 1);
  return Array.from({ length }, (_, at) => Number(((first + at) * gap).toPrecision(12)));
}

/** @param {number} value */
export function tickText(value) {
  const size = Math.abs(value);
  if (size >= 1e6 && size < 1e9 && size % 1e4 === 0) return `${number(value / 1e6)}M`;
  return size >= 1e4 && size < 1e9 && size % 1000 === 0 ? `${number(value / 1000)}k` : number(value);
}

/**
 * @param {Size} size
 * @param {number[][]} frame The range of each axis.
 * @param {ChartOptions} options
 */
export function chart({ width, height }, frame, { titles = [], sameScale, wholeX, xTicks, yText = tickText } = {}) {
  const box = { left: titles[1] ? 52 : 40, top: 8, right: width - 14, bottom: height - (titles[0] ? 36 : 22) };
  const lengths = [box.right - box.left, box.bottom - box.top].map((length) => Math.max(1, length));
  const fitting = frame.map(([low, high], axis) => lengths[axis] / (high - low || 1));
  const scales = sameScale ? fitting.map(() => Math.min(...fitting)) : fitting;
  const spans = lengths.map((length, axis) => length / scales[axis]);
  const lows = frame.map(([low, high], axis) => (low + high - spans[axis]) / 2);

  /** @param {number[]} point */
  const toPixel = ([x, y]) => [box.left + (x - lows[0]) * scales[0], box.bottom - (y - lows[1]) * scales[1]];
  /** @param {number[]} pixel */
  const toValue = ([x, y]) => [lows[0] + (x - box.left) / scales[0], lows[1] + (box.bottom - y) / scales[1]];

  const gaps = [Math.max(roundGap(42 / scales[0]), wholeX ? 1 : 0), roundGap((height > 240 ? 42 : 24) / scales[1])];
  const [xs, ys] = gaps.map((gap, axis) => multiples(lows[axis], lows[axis] + spans[axis], gap));
  const across = (xTicks ?? xs.map((x) => /** @type {const} */ ([x, tickText(x)]))).map(([value, text], at) => {
    const [x] = toPixel([value, 0]);
    const anchor = xTicks?.length === 2 ? ["start", "end"][at] : "middle";
    return [
      h(value || xTicks ? "path.grid" : "path.zero", { d: `M${x} ${box.top}V${box.bottom}` }),
      h("text", { x, y: box.bottom + 15, "text-anchor": anchor }, text),
    ];
  });
  const up = ys.map((value) => {
    const [, y] = toPixel([0, value]);
    return [
      h(value ? "path.grid" : "path.zero", { d: `M${box.left} ${y}H${box.right}` }),
      h("text", { x: box.left - 5, y: y + 4, "text-anchor": "end" }, yText(value)),
    ];
  });
  const places = [`translate(${box.left + lengths[0] / 2} ${height - 4})`, `translate(11 ${box.top + lengths[1] / 2})`];
  const names = titles.map((title, axis) => {
    const transform = `${places[axis]} rotate(${axis ? -90 : 0})`;
    return h("text.title", { transform, "text-anchor": "middle" }, shortened(title, Math.floor(lengths[axis] / 7)));
  });

  /**
   * Cuts off whatever lies outside the axes.
   * @param {Child[]} children
   */
  function clipped(...children) {
    const area = { x: box.left, y: box.top, width: lengths[0], height: lengths[1] };
    return h("svg", { ...area, viewBox: Object.values(area).join(" ") }, children);
  }
  return { box, scales, toPixel, toValue, clipped, axes: h("g.axes", across, up, names) };
}
