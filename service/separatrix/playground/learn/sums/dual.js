// An update of the dual perceptron: α, the row of the Gram matrix, and their sum.

/** @import { Moment, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { count, factor, list, number, subscript, vector } from "../../core/format.js";
import { note, scroller } from "../../ui/widgets.js";
import { kernelOf, linearScore, signOf, standardised } from "../scores.js";
import { decidingScore, mistakeTest, residueNote, sign, sizeOf, sums, weightsAround } from "./parts.js";

const MOST_COLUMNS = 40;
const MOST_TERMS = 5;

/** @typedef {{ index: number, alpha: number, y: number, similarity: number }} GramEntry */

/**
 * @param {GramEntry[]} entries
 * @param {string} own The subscript of the row that was a mistake.
 */
function gramRow(entries, own) {
  /**
   * @param {string} name
   * @param {(entry: GramEntry) => string} write
   */
  function row(name, write) {
    const cells = entries.slice(0, MOST_COLUMNS).map((entry) => h("td", write(entry)));
    return h("tr", h("th", { scope: "row" }, name), cells, entries.length > MOST_COLUMNS && h("td", "…"));
  }
  const rows = [
    row("row j", ({ index }) => String(index)),
    row("αⱼ", ({ alpha }) => number(alpha)),
    row("yⱼ", ({ y }) => sign(y)),
    row(`Gram K(xⱼ, x${own})`, ({ similarity }) => number(similarity)),
  ];
  return scroller("α and the row of the Gram matrix", h("table.gram", h("tbody", rows)));
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function dualStep(run, moment) {
  const { model, rows, total } = run;
  const { before, step } = moment;
  const [old, now] = weightsAround(run, moment);
  const alpha = step.alpha ?? [];
  const earlier = before.alpha ?? alpha.map(() => 0);
  const changed = alpha.findIndex((value, j) => value !== earlier[j]);
  const y = step.y ?? 1;
  const own = subscript(step.rows[0]);
  const size = sizeOf(step, (alpha[changed] - earlier[changed]) / (step.learning_rate ?? 1));
  const heading = h("p", `Row ${step.rows[0]} is a mistake, since y·g(x) ≤ 0.`);
  const updates = [
    changed >= 0 && `α${own} ← ${number(earlier[changed])} + ${size} = ${number(alpha[changed])}`,
    `b ← ${number(old.b)} + ${size}·${factor(y)} = ${number(now.b)}`,
    alpha.length <= 8 && `α = ${vector(alpha, 8)}`,
    step.weights && `w = Σ αⱼ·yⱼ·xⱼ = ${vector(now.w)}`,
  ];
  if (rows.length < total) return [heading, sums(...updates), note("There are too many rows to show the sum.")];

  const kernel = kernelOf(model);
  const x = standardised(model, step.x ?? []);
  const all = rows.map((row, j) => {
    const similarity = kernel(standardised(model, row.x), x);
    return { index: row.index, alpha: earlier[j], y: signOf(run, row), similarity };
  });
  const entries = all.length <= MOST_TERMS ? all : all.filter((entry) => entry.alpha);
  const coefficients = entries.map((entry) => entry.alpha * entry.y);
  const similarities = entries.map((entry) => entry.similarity);
  const sum = linearScore(coefficients, old.b, similarities);
  const g = decidingScore(step, sum);
  const write = (/** @type {GramEntry} */ entry) => [entry.alpha, entry.y, entry.similarity].map(factor).join("·");
  const terms = list(entries, all.length <= MOST_TERMS ? MOST_TERMS : 2, write, " + ") || "0";
  return [
    heading,
    entries.length > 0 && gramRow(entries, own),
    sums(
      `g(x${own}) = Σ αⱼ·yⱼ·K(xⱼ, x${own}) + b = ${terms} + ${factor(old.b)} = ${number(g)}`,
      mistakeTest(model, y, g),
      ...updates,
    ),
    residueNote(g, sum),
    entries.length < all.length && note(`The other ${count(all.length - entries.length)} rows have α = 0.`),
  ];
}
