// The one step of Fisher's discriminant: the means, the scatter, and the direction that follows from them.

/** @import { Matrices, Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { factor, largest, number, vector, withoutResidue } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { linearScore } from "../scores.js";
import { hasRowWeights, sums, weightsAround } from "./parts.js";
import { matrix, withMatrices } from "./tables.js";

/** @param {number[]} values */
const tidy = (values) => vector(values.map((value) => withoutResidue(value, largest(values))));

/**
 * @param {Run} run
 * @param {Moment} moment
 * @param {Matrices} matrices
 */
function working(run, moment, { means = [], priors = [], scatter = [], rank = Infinity }) {
  const { classes, training } = run.model;
  const [, { w, b }] = weightsAround(run, moment);
  const k = classes.indexOf(run.label);
  const isPair = classes.length === 2;
  const own = means[k];
  const overall = w.map((_, j) => means.reduce((sum, mean, at) => sum + priors[at] * (mean?.[j] ?? 0), 0));
  const other = isPair ? means[1 - k] : overall;
  if (!own || !other) return [sums(`w = ${vector(w)}`, `b = ${number(b)}`), note("A class without rows has no mean.")];

  const [first, second] = isPair ? ["m₊", "m₋"] : ["mₖ", "m"];
  const inverse = rank < w.length ? "S⁺" : "S⁻¹";
  const n = hasRowWeights(run) ? "n" : number(training.rows);
  const gap = own.map((value, j) => value - other[j]);
  const middle = own.map((value, j) => (value + other[j]) / 2);
  const odds = isPair ? priors[k] / priors[1 - k] : priors[k];
  const height = `−${factor(linearScore(w, 0, middle))}${rank ? ` + ln ${number(odds)}` : ""}`;
  const prior = rank ? ` + ln${isPair ? "(P₊/P₋)" : " Pₖ"}` : "";
  return [
    sums(`${first} = ${tidy(own)}`, `${second} = ${tidy(other)}`),
    matrix("S", scatter),
    sums(
      `w = ${rank ? `n·${inverse}·(${first} − ${second}) = ${n}·${inverse}·${tidy(gap)}` : `${first} − ${second}`} = ${vector(w)}`,
      `b = −w·(${first} + ${second})/2${prior} = ${height} = ${number(b)}`,
    ),
    !isPair && note("mₖ is this class's mean, and m is the mean of all the rows."),
    rank === 0 && note("There is no scatter, so the nearest mean wins."),
    rank > 0 && rank < w.length && note("S has no inverse here, so directions without scatter are left out."),
    hasRowWeights(run) && note("Each row counts by its weight, and n is the total weight."),
  ];
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function fisherStep(run, moment) {
  return [
    h("p", "S = Σ (x − m)·(x − m)ᵀ is the scatter of the rows about their own class's mean. P is a class's share."),
    withMatrices(run, (matrices) => working(run, moment, matrices)),
  ];
}
