// An update of the batch perceptron: the set of mistakes, their sums and the rate ρₜ.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { counted, factor, list, number, vector } from "../../core/format.js";
import { change, hasRowWeights, mistakeBound, sums, weightsAround } from "./parts.js";

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function batchStep(run, moment) {
  const { step } = moment;
  const { learning_rate: first, schedule } = run.model.options;
  const [old, now] = weightsAround(run, moment);
  const rate = step.learning_rate ?? 1;
  const t = step.epoch - 1;
  const formula = /** @type {Record<string, string>} */ ({
    constant: "ρ",
    inverse: `ρ/(t + 1) = ${number(first)}/${t + 1}`,
    inverse_sqrt: `ρ/√(t + 1) = ${number(first)}/√${t + 1}`,
  })[schedule];
  const pull = change([...old.w, old.b], [...now.w, now.b], rate);
  const pullOnW = vector(pull.slice(0, -1));
  const pullOnB = pull[pull.length - 1];
  const y = hasRowWeights(run) ? "weight·y" : "y";
  return [
    h(
      "p",
      `This epoch has ${counted(step.rows.length, "mistake")}, where y·g(x) ≤ ${mistakeBound(run.model)}. They make one update together.`,
    ),
    sums(
      `mistakes M = {${list(step.rows, 12)}}`,
      `Σ ${y}·x = ${pullOnW} and Σ ${y} = ${number(pullOnB)} over M`,
      `t = ${t}: ρₜ = ${formula} = ${number(rate)}`,
      `w ← ${vector(old.w)} + ${number(rate)}·${pullOnW} = ${vector(now.w)}`,
      `b ← ${number(old.b)} + ${number(rate)}·${factor(pullOnB)} = ${number(now.b)}`,
    ),
  ];
}
