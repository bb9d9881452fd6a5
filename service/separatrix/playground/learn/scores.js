// The score g(x) at any step of a run, in the user's units and in those that the rule ran in.

/** @import { Model, Row, Run, Weights } from "../types.js" */
import { largest, withoutResidue } from "../core/format.js";
import { dot, squaredDistance } from "./geometry.js";

/**
 * @param {Model} model
 * @param {number[]} x
 */
export function standardised({ scaling }, x) {
  return scaling ? x.map((value, j) => (value - scaling.mean[j]) / scaling.scale[j]) : x;
}

/**
 * @param {Model} model
 * @param {Weights} step
 * @returns {Weights}
 */
export function inTrainingUnits({ scaling }, { weights, bias }) {
  if (!scaling || !weights) return { weights, bias };
  return { weights: weights.map((w, j) => w * scaling.scale[j]), bias: linearScore(weights, bias, scaling.mean) };
}

/**
 * Returns the steps with 0 for each weight that is only rounding residue, beside the largest of them all.
 * @template {Weights} T
 * @param {T[]} steps
 * @returns {T[]}
 */
export function tidied(...steps) {
  const scale = largest(steps.flatMap(({ weights, bias, alpha }) => [bias, largest(weights ?? alpha ?? [])]));
  return steps.map((step) => ({
    ...step,
    weights: step.weights?.map((w) => withoutResidue(w, scale)) ?? null,
    bias: withoutResidue(step.bias, scale),
  }));
}

/**
 * @param {number[]} weights
 * @param {number} bias
 * @param {number[]} x
 */
export function linearScore(weights, bias, x) {
  let sum = 0;
  let scale = 0;
  for (let j = 0; j < weights.length; j++) {
    sum += weights[j] * x[j];
    scale += Math.abs(weights[j] * x[j]);
  }
  return withoutResidue(sum + bias, scale);
}

/**
 * Returns K, for rows in the units that the rule ran in.
 * @param {Model} model
 * @returns {(first: number[], second: number[]) => number}
 */
export function kernelOf(model) {
  const { name, gamma, degree, offset } = model.options.kernel;
  if (name === "rbf") return (first, second) => Math.exp(-gamma * squaredDistance(first, second));
  return name === "polynomial" ? (first, second) => (dot(first, second) + offset) ** degree : dot;
}

/**
 * Returns whether the classes were trained against each other, so that the sign of one score says nothing by itself.
 * @param {Model} model
 */
export function isJoint({ algorithm, options, classes }) {
  return classes.length > 2 && (["logistic", "fisher"].includes(algorithm) || options.multiclass === "joint");
}

/**
 * @param {Run} run
 * @param {Row} row
 */
export const signOf = (run, row) => (row.label === run.label ? 1 : -1);

/**
 * Returns g after a step. A kernel's sum needs every row, so it is null if only some are loaded.
 * @param {Run} run
 * @param {Weights} step
 * @returns {((x: number[]) => number) | null}
 */
export function scorer(run, { weights, bias, alpha = [] }) {
  const { model, rows, total } = run;
  if (weights) return (x) => linearScore(weights, bias, x);
  if (rows.length < total) return null;
  const kernel = kernelOf(model);
  const support = rows.filter((_, j) => alpha[j]).map((row) => standardised(model, row.x));
  const coefficients = rows.flatMap((row, j) => (alpha[j] ? [alpha[j] * signOf(run, row)] : []));
  return (x) => {
    const z = standardised(model, x);
    const similarities = support.map((row) => kernel(row, z));
    return linearScore(coefficients, bias, similarities);
  };
}
