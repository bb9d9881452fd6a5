// The one step of least squares: R, E[xy] and the solution.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { largest, number, vector, withoutResidue } from "../../core/format.js";
import { resource } from "../../core/resource.js";
import { awaited, note, scroller } from "../../ui/widgets.js";
import { hasRowWeights, sums, weightsAround } from "./parts.js";

const LONGEST_SIDE = 8;
const WIDEST_LOADED = 300;

const matricesOf = resource(
  /** @returns {Promise<{ correlation: number[][], cross_correlation: number[] }>} */
  (signal, /** @type {Run} */ run) => run.trace.read("/matrices", {}, signal),
);

/**
 * @param {string} name
 * @param {number[][]} values
 */
function matrix(name, values) {
  const scale = largest(values.map(largest));
  const rows = values.slice(0, LONGEST_SIDE).map((row) => {
    const cells = row.slice(0, LONGEST_SIDE).map((value) => h("td", number(withoutResidue(value, scale))));
    return h("tr", cells, row.length > LONGEST_SIDE && h("td", "…"));
  });
  const more = values.length > LONGEST_SIDE && h("tr", h("td", "⋮"));
  return h("div.equation", h("span", `${name} =`), scroller(name, h("table.matrix", h("tbody", rows, more))));
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function leastSquaresStep(run, moment) {
  const { options, training, features } = run.model;
  const [, now] = weightsAround(run, moment);
  const isSingular = !options.ridge && (training.rank ?? Infinity) < features.length;
  return [
    h("p", "With a 1 appended to each x, the least squared error is where R·(w, b) = E[xy]."),
    features.length > WIDEST_LOADED
      ? note("There are too many features to show R and E[xy].")
      : awaited(matricesOf(run), ({ correlation, cross_correlation }) => [
          matrix("R = E[xxᵀ]", correlation),
          matrix("E[xy]", [cross_correlation]),
        ]),
    sums(!options.ridge && !isSingular && "(w, b) = R⁻¹·E[xy]", `w = ${vector(now.w)}`, `b = ${number(now.b)}`),
    hasRowWeights(run) && note("In both means, each row's term is multiplied by the row's weight."),
    options.ridge > 0 &&
      note(`First, ridge / n is added to the diagonal of R, except for b. Here ridge is ${options.ridge}.`),
    isSingular && note("R has no inverse here, so many solutions fit equally well. This is the shortest."),
  ];
}
