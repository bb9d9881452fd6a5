// The one step of least squares: R, E[xy] and the solution.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { number, vector } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { hasRowWeights, sums, weightsAround } from "./parts.js";
import { matrix, withMatrices } from "./tables.js";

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
    withMatrices(run, ({ correlation = [], cross_correlation = [] }) => [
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
