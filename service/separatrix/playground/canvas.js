// What both charts share: a sharp canvas in the page's colours, axes, and the marks of the classes.

import { number } from "./format.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const classColour = (index) => `class-${index % 7}`;

// Around the origin, about 1 in radius. A class is told by its shape as well as its colour.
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
export const shape = (index) => SHAPES[index % SHAPES.length];

export function whenStale(canvas, redraw) {
  new ResizeObserver(redraw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

/** Clears the canvas, and draws axes for these ranges. Returns the pen, and the maps between values and pixels. */
export function chart(canvas, xRange, yRange, { titles = [], sameScale = false, wholeX = false } = {}) {
  const [width, height, pen] = [canvas.clientWidth, canvas.clientHeight, canvas.getContext("2d")];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const box = { left: titles[1] ? 58 : 42, top: 8, right: width - 12, bottom: height - (titles[0] ? 38 : 20) };
  const sizes = [box.right - box.left, box.bottom - box.top].map((size) => Math.max(1, size));
  let scales = [xRange, yRange].map(([low, high], axis) => sizes[axis] / (high - low));
  if (sameScale) scales = scales.map(() => Math.min(...scales));
  const lows = [xRange, yRange].map(([low, high], axis) => (low + high - sizes[axis] / scales[axis]) / 2);
  const toPixel = ([x, y]) => [box.left + (x - lows[0]) * scales[0], box.bottom - (y - lows[1]) * scales[1]];
  const toValue = ([left, top]) => [lows[0] + (left - box.left) / scales[0], lows[1] + (box.bottom - top) / scales[1]];

  Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: colour("faint"), strokeStyle: colour("line"), textBaseline: "middle" });
  for (const axis of [0, 1]) {
    const gap = Math.max(roundGap((axis && height < 200 ? 24 : 55) / scales[axis]), wholeX && !axis ? 1 : 0);
    for (let tick = 0; tick <= 40; tick++) {
      const value = (Math.ceil(lows[axis] / gap - 1e-9) + tick) * gap;
      if (!(value <= lows[axis] + sizes[axis] / scales[axis])) break;
      const at = toPixel([value, value])[axis];
      line(pen, axis ? [[box.left, at], [box.right, at]] : [[at, box.top], [at, box.bottom]]);
      pen.textAlign = axis ? "right" : "center";
      const text = Math.abs(value) < 1e7 && gap >= 1e-4 ? String(Number(value.toFixed(4))).replace("-", "−") : number(value);
      pen.fillText(text, ...(axis ? [box.left - 6, at, 36] : [at, box.bottom + 12]));
    }
  }
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center" });
  pen.fillText(titles[0] ?? "", (box.left + box.right) / 2, height - 8, sizes[0]);
  pen.rotate(-Math.PI / 2);
  pen.fillText(titles[1] ?? "", -(box.top + box.bottom) / 2, 8, sizes[1]);
  pen.rotate(Math.PI / 2);
  return { pen, box, scales, toPixel, toValue };
}

/** The next of 1, 2 and 5 times a power of ten. */
function roundGap(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= least);
}

export function line(pen, points, style = {}) {
  pen.save();
  Object.assign(pen, style).setLineDash(style.dash ?? []);
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
  pen.restore();
}
