// The two axes that a model can be drawn over, if it has them: its two features, or the two columns of its curves.

/** @import { Axes, Model, TermAxis } from "../types.js" */
import { areSame } from "../core/memo.js";
import { recipeOf } from "../service/requests.js";
import { clamp, dot } from "./geometry.js";

/**
 * Returns a feature for each knot. It is 1 there, and falls to 0 at the knots on either side.
 * @param {number[]} knots
 * @param {number} value
 */
function hats(knots, value) {
  const x = clamp(value, knots[0], knots[knots.length - 1]);
  return knots.map((knot, j) => {
    const neighbour = knots[x > knot ? j + 1 : j - 1];
    return x === knot ? 1 : Math.max(0, 1 - (x - knot) / (neighbour - knot));
  });
}

/** @param {Model} model */
export const hasTwoNumbers = ({ columns }) =>
  columns.length === 2 && columns.every(({ type, kind }) => type === "number" && !kind);

/**
 * @param {Model} model
 * @param {string[] | null} names The names of the axes, if the model was trained on points of the plot.
 * @param {AbortSignal} signal
 * @returns {Promise<Axes | null>}
 */
export async function loadAxes(model, names, signal) {
  const { features, options } = model;
  const isStraight = !options.clip && (options.terms ?? "linear") === "linear";
  if (isStraight && features.length === 2 && areSame(features, names ?? features)) {
    return { titles: features, place: (x) => x, encode: null };
  }
  if (!names && !hasTwoNumbers(model)) return null;

  const { columns, terms = [] } = (await recipeOf(model, signal)).encoding;
  const singles = terms.flatMap(({ axes }) => (axes.length === 1 ? axes : []));
  if (singles.some(({ type }) => type === "empty")) return null; // A row with an empty cell has no place on the plot.
  const titles = names ?? columns;
  /** @type {TermAxis[]} */
  const own = columns.map((name) => singles.find(({ column }) => column === name) ?? { type: "line", column: name });
  const pairs = terms.map(({ axes }) => axes).filter((axes) => axes.length === 2);

  /** @param {number[]} at */
  function encode(at) {
    const alone = own.flatMap(({ knots, low = -Infinity, high = Infinity, reach = 0 }, j) => {
      const value = at[titles.indexOf(columns[j])];
      return knots ? hats(knots, value) : clamp(value, low, high + reach);
    });
    const together = pairs.flatMap((sides) => {
      const [first, second] = sides.map(({ column, knots = [] }) => hats(knots, at[titles.indexOf(column)]));
      return first.flatMap((height) => second.map((other) => height * other));
    });
    return [...alone, ...together];
  }

  // A number is the mean of its curve's knots, weighted by their hats.
  const [across, up = []] = own.map(({ knots = [1] }) => knots);
  /** @param {number[]} x */
  const place = (x) => [dot(across, x), dot(up, x.slice(across.length))].map((value) => Number(value.toPrecision(13)));
  return { titles, place, encode };
}
