// A step of Ho–Kashyap: the margins that grow, the least-squares weights for them, and the errors that are left.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { count, factor, largest, number, subscript, vector, withoutResidue } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { hasRowWeights, sums, weightsAround } from "./parts.js";
import { byRow } from "./tables.js";

const MOST_RAISED = 3;

/**
 * Writes at most four decimals, so that more rows fit in the table.
 * @param {number} value
 */
const brief = (value) => number(Number(value.toFixed(4)));

/**
 * @param {Run} run
 * @param {Moment} moment
 * @param {number[]} errors
 */
function conclusion({ model, label, trace }, { step }, errors) {
  const stop = step.step === trace.total && model.hyperplanes.find((plane) => plane.label === label)?.stop_reason;
  if (stop === "separated") return "Every y·g(x) is above 0, so the line separates the rows.";
  if (stop !== "not_separable") return "Some y·g(x) is not above 0, so each margin with a positive error will grow.";
  const positive = errors.some((error) => error > 0)
    ? "The positive errors have all but vanished"
    : "No error is positive";
  return `${positive}, and some are negative. That proves that nothing separates the rows.`;
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function hoKashyapStep(run, moment) {
  const { before, step } = moment;
  const [, now] = weightsAround(run, moment);
  const margins = step.margins ?? [];
  const scale = largest(margins);
  const [earlier, errors] = [before, step].map((each) => (each.errors ?? []).map((e) => withoutResidue(e, scale)));
  // The errors are in the order of the training rows, whose own numbers are known once they are all loaded.
  const isLoaded = run.rows.length === run.total;
  const nameOf = (/** @type {number} */ at) => (isLoaded ? run.rows[at].index : at);
  const raised = [...earlier.keys()].filter((at) => earlier[at] > 0);
  const raises = raised.slice(0, MOST_RAISED).map((at) => {
    const rise = `${number(step.learning_rate ?? 1)}·2·${factor(earlier[at])}`;
    return `b${subscript(nameOf(at))} ← ${number(before.margins?.[at] ?? 1)} + ${rise} = ${number(margins[at])}`;
  });
  return [
    h("p", step.step === 1 ? "Every margin b starts at 1." : "The margins grow: b ← b + η·(e + |e|)."),
    sums(
      ...raises,
      raised.length > MOST_RAISED && `and ${count(raised.length - MOST_RAISED)} more`,
      "(w, bias) = Y⁺·b",
      `w = ${vector(now.w)}, bias = ${number(now.b)}`,
      "e = y·g(x) − b",
    ),
    byRow("The margins and the errors", [...margins.keys()], {
      [isLoaded ? "row" : "training row"]: (at) => String(nameOf(at)),
      "y·g(x)": (at) => brief(errors[at] + margins[at]),
      "margin b": (at) => brief(margins[at]),
      "error e": (at) => brief(errors[at]),
    }),
    h("p", conclusion(run, moment, errors)),
    hasRowWeights(run) && note("Least squares multiplies each row's e² by the row's weight."),
  ];
}
