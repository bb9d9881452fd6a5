// An update of the relaxation rule: how far the row is short of the margin, and the step that makes up for it.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { factor, number, vector } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { dot } from "../geometry.js";
import { linearScore, standardised } from "../scores.js";
import { hasRowWeights, sign, sizeOf, sums, weightsAround } from "./parts.js";

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function relaxationStep(run, moment) {
  const { model } = run;
  const { step } = moment;
  const { margin, learning_rate: rate } = model.options;
  const [old, now] = weightsAround(run, moment);
  const x = standardised(model, step.x ?? []);
  const y = step.y ?? 1;
  const g = linearScore(old.w, old.b, x);
  const short = margin - y * g;
  const length = dot(x, x) + 1;
  const share = hasRowWeights(run) ? (y * (now.b - old.b) * length) / (rate * short) : 1;
  const s = number((rate * share * short) / length);
  const isShort = x.length <= 3;
  const terms = [...old.w.map((w, j) => `${factor(w)}·${factor(x[j])}`), factor(old.b)];
  const squares = isShort ? ` = ${x.map((value) => `${factor(value)}²`).join(" + ")} + 1` : "";
  return [
    h("p", `Row ${step.rows[0]} is short of the margin, since y·g(x) < ${number(margin)}.`),
    sums(
      `x = ${vector(x)}, y = ${sign(y)}`,
      `g(x) = ${isShort ? terms.join(" + ") : "w·x + b"} = ${number(g)}`,
      `margin − y·g(x) = ${number(margin)} − ${factor(y * g)} = ${number(short)}`,
      `‖x‖² + 1${squares} = ${number(length)}`,
      `s = ${sizeOf(step, share)}·${number(short)}/${number(length)} = ${s}`,
      `w ← ${vector(old.w)} + ${s}·${factor(y)}·${vector(x)} = ${vector(now.w)}`,
      `b ← ${number(old.b)} + ${s}·${factor(y)} = ${number(now.b)}`,
    ),
    hasRowWeights(run) && note("η is multiplied by the row's weight, as a share of the largest."),
  ];
}
