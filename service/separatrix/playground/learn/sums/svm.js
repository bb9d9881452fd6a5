// The end of a support vector machine's run: its support vectors, their α, and the sum that gives w.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { count, factor, largest, list, number, vector } from "../../core/format.js";
import { note } from "../../ui/widgets.js";
import { dot } from "../geometry.js";
import { linearScore, signOf, standardised } from "../scores.js";
import { hasRowWeights, sign, sums, weightsAround } from "./parts.js";
import { byRow } from "./tables.js";

const MOST_TERMS = 4;

/**
 * Rounds off the digits that the solver's tolerance leaves in doubt, beside numbers of the size `scale`.
 * @param {number} value
 * @param {number} scale
 */
const settled = (value, scale) => (Math.abs(value) < 1e-5 * scale ? 0 : value);

/**
 * Returns null for an earlier step, and for a model that was stored without α.
 * @param {Run} run
 * @param {Moment} moment
 */
export function supportSums(run, moment) {
  const { model, label, trace } = run;
  const { support, alpha, stop_reason: stop } = model.hyperplanes.find((plane) => plane.label === label) ?? {};
  if (!support?.length || !alpha || stop !== "solved" || moment.step.step < trace.total) return null;
  const [, now] = weightsAround(run, moment);
  const scale = largest([...now.w, now.b]);
  const w = now.w.map((value) => settled(value, largest(now.w)));
  const length = Math.sqrt(dot(w, w));
  const loaded = new Map(run.rows.map((row) => [row.index, row]));
  const entries = support.flatMap((index, j) => {
    const row = loaded.get(index);
    return row ? [{ index, alpha: alpha[j], y: signOf(run, row), x: standardised(model, row.x) }] : [];
  });
  const isWhole = entries.length === support.length;
  const products = entries.map((entry) => `${number(entry.alpha)}·${factor(entry.y)}·${vector(entry.x)}`);
  const terms = isWhole && w.length <= 3 ? ` = ${list(products, MOST_TERMS, String, " + ")}` : "";
  return [
    h("p", `Only the support vectors have α > 0: ${count(support.length)} of the ${count(run.total)} rows.`),
    byRow("The support vectors", entries, {
      row: ({ index }) => String(index),
      α: (entry) => number(entry.alpha),
      y: ({ y }) => sign(y),
      "y·g(x)": ({ x, y }) => number(settled(y * linearScore(now.w, now.b, x), 1)),
    }),
    sums(
      `w = Σ α·y·x${terms} = ${vector(w)}`,
      `b = ${number(settled(now.b, scale))}`,
      length > 0 && `margin = 1/‖w‖ = 1/${number(length)} = ${number(1 / length)}`,
    ),
    note(
      `A support vector with α below ${hasRowWeights(run) ? "c times its weight" : `c = ${number(model.options.c)}`} lies on the margin, where y·g(x) = 1.`,
    ),
    !isWhole && note("The table has only the rows that are drawn."),
  ];
}
