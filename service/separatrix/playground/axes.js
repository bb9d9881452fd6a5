// The two axes that a model can be drawn over, if it has them: its two features, or the two columns of its curves.

import { call, modelPath } from "./api.js";
import { dot } from "./geometry.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A feature for each knot. It is 1 there, and falls to 0 at the knots on either side. */
function hats(knots, value) {
  const x = clamp(value, knots[0], knots.at(-1));
  return knots.map((knot, j) => (x === knot ? 1 : Math.max(0, 1 - (x - knot) / (knots[x > knot ? j + 1 : j - 1] - knot))));
}

/** Resolves to null, or to the titles, `place` (features to a point) and, unless the boundary is straight, `encode` (the reverse). */
export async function loadAxes(model, signal) {
  const { clip, terms = "linear" } = model.options;
  if (!clip && terms === "linear") return model.features.length === 2 ? { titles: model.features, place: (x) => x } : null;
  if (model.columns.length !== 2 || model.columns.some(({ type }) => type !== "number")) return null;
  const { columns, derived = [] } = (await call(modelPath(model.id, "/snapshot"), { signal })).recipe.encoding;
  if (derived.some(({ type }) => type === "empty")) return null; // A row with an empty cell has no place on the page.
  const own = columns.map((name) => derived.find(({ column }) => column === name) ?? { low: -Infinity, high: Infinity });
  const pairs = derived.filter(({ type }) => type === "pair");

  function encode(point) {
    const alone = own.flatMap(({ knots, low, high }, axis) => (knots ? hats(knots, point[axis]) : clamp(point[axis], low, high)));
    const together = pairs.flatMap(({ sides }) => {
      const [first, second] = sides.map(({ column, knots }) => hats(knots, point[columns.indexOf(column)]));
      return first.flatMap((a) => second.map((b) => a * b));
    });
    return [...alone, ...together];
  }

  // A number is the mean of its curve's knots, weighted by their hats.
  const [across, up] = own.map(({ knots = [1] }) => knots);
  return { titles: columns, place: (x) => [dot(across, x), dot(up, x.slice(across.length))], encode };
}
