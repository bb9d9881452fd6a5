// One update, written out with its numbers.

import { $, element, fill, note, paragraph } from "./dom.js";
import { count, factor, list, number, vector } from "./format.js";
import { dot, inTrainingUnits, scorer, standardised } from "./geometry.js";

const sums = (...lines) => element("div", { className: "sum" }, lines.filter(Boolean).join("\n"));
const signed = (y) => (y > 0 ? "+1" : "−1");

export function showUpdate(view) {
  const { model, step, before, trace } = view;
  const [old, now] = [before, step].map((weights) => inTrainingUnits(model, weights));
  const explain = !step.step ? start : model.algorithm === "batch_perceptron" ? batch : step.x ? byRow : iteration;
  $("#step-title").textContent = `Step ${count(step.step)} of ${count(trace.total)}${step.step ? `, epoch ${count(step.epoch)}` : ""}`;
  fill("#update", explain(view, old, now), model.scaling && note("In standardised units, where the rule runs."));
}

function start(view, old, now) {
  return [paragraph("Before any update."), sums(now.weights ? `w = ${vector(now.weights)}` : "every α = 0", `b = ${number(now.bias)}`)];
}

function iteration({ step }, old, now) {
  return [
    paragraph(`Iteration ${count(step.step)} of a solver that uses every row.`),
    sums(`w: ${vector(old.weights)} → ${vector(now.weights)}`, `b: ${number(old.bias)} → ${number(now.bias)}`),
  ];
}

function batch({ step }, old, now) {
  const rate = step.learning_rate;
  const pull = now.weights.map((w, j) => (w - old.weights[j]) / rate);
  return [
    paragraph(`Mistakes in this epoch: ${count(step.rows.length)} (row ${list(step.rows, 8, String)}). Their y·x and y are summed.`),
    sums(
      `w ← ${vector(old.weights)} + ${number(rate)}·${vector(pull)}\n  = ${vector(now.weights)}`,
      `b ← ${number(old.bias)} + ${number(rate)}·${factor((now.bias - old.bias) / rate)} = ${number(now.bias)}`,
    ),
  ];
}

function byRow(view, old, now) {
  const { model, step, before } = view;
  const [x, { y, learning_rate: rate, rows: [row] }] = [standardised(model, step.x), step];
  const g = old.weights ? dot(old.weights, x) + old.bias : scorer(view, before)?.(step.x);
  const pull = model.algorithm === "lms" ? y - g : y;
  const weight = (now.bias - old.bias) / (rate * pull); // The row's and its class's, together.
  const size = `${number(rate)}${pull && Math.abs(weight - 1) > 1e-4 ? `·${number(weight)}` : ""}`;
  const terms = x.length <= 2 && old.weights ? `${old.weights.map((w, j) => `${factor(w)}·${factor(x[j])}`).join(" + ")} + ${factor(old.bias)} = ` : "";
  const lines = [`x = ${vector(x)}, y = ${signed(y)}`, g != null && `g(x) = ${terms}${number(g)}`];
  if (step.alpha) {
    const at = step.alpha.findIndex((alpha, i) => alpha !== (before.alpha?.[i] ?? 0));
    lines.push(`α[${row}] ← ${number(before.alpha?.[at] ?? 0)} + ${size} = ${number(step.alpha[at] ?? 0)}`);
  } else {
    lines.push(`w ← ${vector(old.weights)} + ${size}·${factor(pull)}·${vector(x)}\n  = ${vector(now.weights)}`);
  }
  lines.push(`b ← ${number(old.bias)} + ${size}·${factor(pull)} = ${number(now.bias)}`, step.alpha && `α = (${list(step.alpha, 8)})`);
  return [paragraph(`Row ${row} ${reason(model, y, pull)}`), sums(...lines)];
}

function reason(model, y, pull) {
  if (model.algorithm === "lms") return `is off by y − g(x) = ${number(pull)}.`;
  if (model.options.multiclass !== "joint" || model.classes.length === 2) return "is a mistake, since y·g(x) ≤ 0.";
  return y > 0 ? "is of this class, but another scored as high." : "is of another class, but this one scored highest.";
}
