// An axis on which a column with a few extreme values stays readable.

import { tickText } from "../ui/chart.js";

const FEWEST_KNOTS = 8;
// A range of more interquartile ranges than this has its tails compressed.
const LONGEST_RANGE = 6;
const TICKS = 6;

/**
 * Returns the knots' places on an axis that is linear near their median and logarithmic far from it, and its ticks.
 * It returns null if a linear axis will do.
 * @param {number[]} knots
 */
export function compressedTails(knots) {
  const last = knots.length - 1;
  const [first, median, third] = [0.25, 0.5, 0.75].map((share) => knots[Math.round(share * last)]);
  if (knots.length < FEWEST_KNOTS || knots[last] - knots[0] <= LONGEST_RANGE * (third - first)) return null;

  const width = (third - first) / 2;
  const placeOf = (/** @type {number} */ value) => Math.asinh((value - median) / width);
  const places = knots.map(placeOf);
  const gap = (places[last] - places[0]) / (TICKS - 1);
  const ticks = Array.from({ length: TICKS }, (_, at) => {
    const place = places[0] + at * gap;
    // Each tick is rounded as coarsely as the distance to its neighbours allows.
    const unit = 10 ** Math.floor(Math.log10((width * Math.cosh(place) * Math.min(gap, 1)) / 2));
    const round = at === TICKS - 1 ? Math.floor : Math.round;
    const value = round((median + width * Math.sinh(place)) / unit + 0.01) * unit;
    return /** @type {[number, string]} */ ([placeOf(value), tickText(value)]);
  });
  return { places, ticks: ticks.filter(([place]) => place > places[0] - gap / 8) };
}
