// An update by one row: the perceptron, the rules that are built on it, and least mean squares.

/** @import { Model, Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { factor, number, vector, withoutResidue } from "../../core/format.js";
import { isJoint, linearScore, standardised } from "../scores.js";
import {
  decidingScore,
  keptLine,
  mistakeBound,
  mistakeTest,
  residueNote,
  sign,
  sizeOf,
  sums,
  weightsAround,
} from "./parts.js";

/**
 * @param {Model} model
 * @param {number} y
 */
function reason(model, y) {
  if (model.algorithm === "lms") return "pulls the line in proportion to its error.";
  if (!isJoint(model)) return `is a mistake, since y·g(x) ≤ ${mistakeBound(model)}.`;
  return y > 0 ? "is of this class, but another scored as high." : "is of another class, but this one scored highest.";
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function primalStep(run, moment) {
  const { model } = run;
  const { step } = moment;
  const [old, now] = weightsAround(run, moment);
  const x = standardised(model, step.x ?? []);
  const y = step.y ?? 1;
  const isLms = model.algorithm === "lms";
  const own = linearScore(old.w, old.b, x);
  const g = isLms || isJoint(model) ? own : decidingScore(step, own);
  const pull = isLms ? withoutResidue(y - g, 1) : y;
  const size = sizeOf(step, (now.b - old.b) / ((step.learning_rate ?? 1) * pull));
  const terms = [...old.w.map((w, j) => `${factor(w)}·${factor(x[j])}`), factor(old.b)];
  return [
    h("p", `Row ${step.rows[0]} ${reason(model, y)}`),
    sums(
      `x = ${vector(x)}, y = ${sign(y)}`,
      `g(x) = ${x.length <= 3 ? terms.join(" + ") : "w·x + b"} = ${number(g)}`,
      isLms ? `y − g(x) = ${number(pull)}` : !isJoint(model) && mistakeTest(model, y, g),
      `w ← ${vector(old.w)} + ${size}·${factor(pull)}·${vector(x)} = ${vector(now.w)}`,
      `b ← ${number(old.b)} + ${size}·${factor(pull)} = ${number(now.b)}`,
      keptLine(run, step),
    ),
    residueNote(g, own),
  ];
}
