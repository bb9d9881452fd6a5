// What the explanations of all the rules share.

/** @import { Model, Moment, Run, Step } from "../../types.js" */
import { h } from "../../core/dom.js";
import { factor, largest, number, vector, withoutResidue } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { inTrainingUnits, tidied } from "../scores.js";

/** @param {(string | false | null | undefined)[]} lines */
export function sums(...lines) {
  // A long line breaks before an equals sign where it can.
  const parts = (/** @type {string} */ line) =>
    line.split(/ (?==)/).map((part, at) => [at > 0 && " ", h("span", part)]);
  return h(
    "div.sums",
    lines.map((line) => line && h("div", parts(line))),
  );
}

/** @param {number} y */
export const sign = (y) => (y > 0 ? "+1" : "−1");

/**
 * Returns w and b before and after the step, in the units that the rule ran in. A nonlinear kernel has an empty w.
 * @param {Run} run
 * @param {Moment} moment
 */
export function weightsAround({ model }, { before, step }) {
  const both = tidied(inTrainingUnits(model, before), inTrainingUnits(model, step));
  return both.map(({ weights, bias }) => ({ w: weights ?? [], b: bias }));
}

/** @param {Run} run */
export const hasRowWeights = ({ model, request }) =>
  Boolean(model.options.class_weight || request.fields.weight_column);

/**
 * Writes the size of an update: the learning rate, and the weight of the row and its class unless that is 1.
 * @param {Step} step
 * @param {number} weight
 */
export function sizeOf({ learning_rate: rate }, weight) {
  const isWeighted = Number.isFinite(weight) && Math.abs(weight - 1) > 1e-4;
  return `${number(rate ?? 1)}${isWeighted ? `·${number(weight)}` : ""}`;
}

/**
 * Writes the most that y·g(x) can be for a mistake.
 * @param {Model} model
 */
export const mistakeBound = ({ options: { margin } }) => (margin ? `the margin ${number(margin)}` : "0");

/**
 * Returns the score that decided a step. It is the service's own, since the page's sum may round in another way.
 * @param {Step} step
 * @param {number} own
 */
export const decidingScore = ({ margin, y = 1 }, own) => (margin === undefined ? own : y * margin);

/**
 * @param {number} g
 * @param {number} own The same score, without rounding residue.
 */
export const residueNote = (g, own) => g !== 0 && own === 0 && note("This score is tiny, but it is not 0.");

/**
 * @param {Model} model
 * @param {number} y
 * @param {number} g
 */
export const mistakeTest = (model, y, g) =>
  `y·g(x) = ${factor(y)}·${factor(g)} = ${number(y * g)} ≤ ${number(model.options.margin ?? 0)}`;

/**
 * Returns (after − before) / rate, without rounding residue.
 * @param {number[]} before
 * @param {number[]} after
 * @param {number} rate
 */
export function change(before, after, rate) {
  const scale = largest([...before, ...after]);
  return after.map((value, j) => withoutResidue(value - before[j], scale) / rate);
}

/**
 * Says what the model would be if training ended here, for the rules that do not end on their running weights.
 * @param {Run} run
 * @param {Step} step
 */
export function keptLine({ model, label, trace }, step) {
  const final = model.hyperplanes.find((plane) => plane.label === label);
  if (!step.kept || !final) return null;
  const [kept] = tidied(inTrainingUnits(model, step.step === trace.total ? final : step.kept));
  const name = model.algorithm === "pocket" ? "in the pocket" : "the mean";
  return `${name}: w = ${vector(kept.weights ?? [])}, b = ${number(kept.bias)}`;
}
