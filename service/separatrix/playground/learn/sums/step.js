// The panel that writes out one step, in the mathematics of its own algorithm.

/** @import { Child } from "../../core/dom.js" */
/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { count, number, vector } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { batchStep } from "./batch.js";
import { dualStep } from "./dual.js";
import { fisherStep } from "./fisher.js";
import { hoKashyapStep } from "./ho-kashyap.js";
import { leastSquaresStep } from "./least-squares.js";
import { hasRowWeights, sums, weightsAround } from "./parts.js";
import { primalStep } from "./primal.js";
import { relaxationStep } from "./relaxation.js";
import { supportSums } from "./svm.js";

const PERCEPTRON = "At each mistake: w ← w + η·y·x and b ← b + η·y.";

/** @type {Record<string, { rule: string, explain: (run: Run, moment: Moment) => Child }>} */
const RULES = {
  perceptron: { rule: PERCEPTRON, explain: primalStep },
  pocket: { rule: `${PERCEPTRON} The best weights so far go in the pocket.`, explain: primalStep },
  averaged_perceptron: { rule: `${PERCEPTRON} The model is the mean of all the weights.`, explain: primalStep },
  lms: { rule: "At every row: w ← w + ρₜ·(y − g(x))·x and b ← b + ρₜ·(y − g(x)).", explain: primalStep },
  dual_perceptron: { rule: "At a mistake on row i: αᵢ ← αᵢ + η and b ← b + η·yᵢ.", explain: dualStep },
  batch_perceptron: { rule: "Over an epoch's mistakes: w ← w + ρₜ·Σ y·x and b ← b + ρₜ·Σ y.", explain: batchStep },
  least_squares: { rule: "One step makes Σ (y − g(x))² as small as it can be.", explain: leastSquaresStep },
  relaxation: {
    rule: "At each row short of the margin: s = η·(margin − y·g(x)) / (‖x‖² + 1), w ← w + s·y·x and b ← b + s·y.",
    explain: relaxationStep,
  },
  ho_kashyap: {
    rule: "Each row of Y is y·(x, 1). Each step fits Y·(w, bias) to the rows' margins, and raises those that it exceeds.",
    explain: hoKashyapStep,
  },
  fisher: {
    rule: "One step finds the direction that parts the means most, for the scatter along it.",
    explain: fisherStep,
  },
  logistic: { rule: "Each step lowers ½‖w‖² + c·Σ −log P(y | x), over all the rows.", explain: solverStep },
  svm: {
    rule: "The solver seeks the least ½‖w‖² + c·Σ max(0, 1 − y·g(x)), over all the rows.",
    explain: (run, moment) => supportSums(run, moment) ?? solverStep(run, moment),
  },
};

/**
 * @param {Run} run
 * @param {Moment} moment
 * @returns {Child}
 */
function solverStep(run, moment) {
  const [old, now] = weightsAround(run, moment);
  const { version, rows } = moment.step;
  const { terms = "linear" } = run.model.options;
  return [
    h("p", version > 1 ? `It learns from row ${rows[0]} of a later batch.` : RULES[run.model.algorithm]?.rule),
    sums(`w: ${vector(old.w)} → ${vector(now.w)}`, `b: ${number(old.b)} → ${number(now.b)}`),
    hasRowWeights(run) && note("Each row's term is multiplied by the row's weight."),
    terms !== "linear" && note("The weights of curves and pairs have penalties of their own."),
  ];
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
function start(run, moment) {
  const { algorithm } = run.model;
  const [, now] = weightsAround(run, moment);
  return [
    h("p", "Before any update. ", RULES[algorithm]?.rule),
    sums(algorithm === "dual_perceptron" ? "every α = 0" : `w = ${vector(now.w)}`, `b = ${number(now.b)}`),
  ];
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function stepTitle({ trace }, { step }) {
  return `Step ${count(step.step)} of ${count(trace.total)}${step.step ? `, epoch ${count(step.epoch)}` : ""}`;
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function stepSums(run, moment) {
  const explain = moment.step.step ? (RULES[run.model.algorithm]?.explain ?? solverStep) : start;
  return [explain(run, moment), run.model.scaling && note("In standardised units, where the rule runs.")];
}
