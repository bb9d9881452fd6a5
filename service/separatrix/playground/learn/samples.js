// Generated points. The generator is seeded, so everyone in a class sees the same ones.

/** @import { Label, Point, PointSet, Setup } from "../types.js" */
import { seeded } from "../core/random.js";
import { frameOf } from "./geometry.js";

/**
 * @param {number} size
 * @param {(index: number, noise: (spread: number) => number) => Point} make
 */
function generate(size, make) {
  const { noise } = seeded();
  return Array.from({ length: size }, (_, index) => {
    const { x, label } = make(index, noise);
    return { x: x.map((value) => Number(value.toFixed(2))), label };
  });
}

/**
 * @param {number} size
 * @param {number} spread
 * @param {[number, number, Label][]} centres
 */
function clusters(size, spread, ...centres) {
  return generate(size, (index, noise) => {
    const [across, up, label] = centres[index % centres.length];
    return { x: [across + noise(spread), up + noise(spread)], label };
  });
}

/** @type {Record<string, Point[]>} */
const POINTS = {
  "Three points": [
    { x: [3, 3], label: 1 },
    { x: [4, 3], label: 1 },
    { x: [1, 1], label: -1 },
  ],
  Blobs: clusters(60, 0.6, [5, 4.5, 1], [2, 2, -1]),
  Noisy: clusters(80, 1.2, [4.5, 4, 1], [2.5, 2.5, -1]),
  XOR: clusters(60, 0.55, [-2, 2, 1], [2, 2, -1], [2, -2, 1], [-2, -2, -1]),
  Rings: generate(90, (index, noise) => {
    const radius = (index % 2 ? 3 : 1.2) + noise(0.22);
    return { x: [radius * Math.cos(2.4 * index), radius * Math.sin(2.4 * index)], label: index % 2 ? -1 : 1 };
  }),
  "Three classes": clusters(75, 0.6, [1, 1, "A"], [6, 1.5, "B"], [3.5, 5, "C"]),
};

/** @type {PointSet[]} */
export const SAMPLES = Object.entries(POINTS).map(([sample, points]) => {
  const classes = [...new Set(points.map(({ label }) => label))].sort();
  const frame = frameOf(points.map(({ x }) => x));
  return { sample, names: ["x1", "x2"], classes, positive: classes[1], points, frame };
});

/** @type {Setup} */
export const FIRST_SETUP = { data: SAMPLES[0], algorithm: "perceptron", options: {}, resolved: [] };
