// What there is to say about a finished model.

import { call, modelPath } from "./api.js";
import { element, fill, note, paragraph } from "./dom.js";
import { count, list, number, percent } from "./format.js";
import { inTrainingUnits } from "./geometry.js";

const STOPS = {
  separated: "It separated the classes.",
  solved: "It reached the minimum.",
  cycle: "It went round in a cycle.",
  max_epochs: "It used all of its epochs.",
  time_limit: "It ran out of time.",
  trace_limit: "Its trace reached the size limit.",
};
const MOST_WEIGHTS = 10;
const MOST_CLASSES = 40;

const cells = (tag, values) => values.map((value) => element(tag, {}, String(value)));

export function showOutcome({ training, cross_validation: validation, selection, warnings }) {
  const figures = [
    ...(validation
      ? [["On new rows", percent(validation.accuracy)], ["On training rows", percent(training.accuracy)]]
      : [["Accuracy", percent(training.accuracy)], ["Epochs", count(training.epochs)]]),
    validation?.baseline ? ["Baseline", percent(validation.baseline)] : ["Updates", count(training.updates)],
  ];
  const trials = (selection ?? []).map(({ algorithm, options, accuracy, chosen }) =>
    element("tr", {}, cells(chosen ? "th" : "td", [`${algorithm}${options.c ? `, c = ${options.c}` : ""}${chosen ? " ✓" : ""}`, accuracy == null ? "" : percent(accuracy)])),
  );
  fill(
    "#outcome",
    paragraph(STOPS[training.stop_reason]),
    element("dl", {}, figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
    validation && selection && element("details", {}, element("summary", {}, `${trials.length} candidates`), element("table", {}, trials)),
    warnings.map(({ message }) => element("p", { className: "warning" }, message)),
  );
}

export function showWeights(model, label) {
  const { weights } = inTrainingUnits(model, model.hyperplanes.find((plane) => plane.label === label));
  if (!weights) return fill("#weights", note("A nonlinear kernel has no weights, only an α for each row."));
  const order = [...weights.keys()].sort((a, b) => Math.abs(weights[b]) - Math.abs(weights[a])).slice(0, MOST_WEIGHTS);
  const bars = order.map((j) => {
    const bar = element("b");
    bar.style.width = `${(50 * Math.abs(weights[j])) / (Math.abs(weights[order[0]]) || 1)}%`;
    bar.style[weights[j] < 0 ? "right" : "left"] = "50%";
    const name = element("span", { title: model.features[j] }, model.features[j]);
    return element("div", {}, name, element("i", {}, bar), element("span", {}, number(weights[j])));
  });
  fill("#weights", bars, note(`Positive weights speak for ${label}.${model.scaling ? " They are for standardised features." : ""}`));
}

export async function showConfusion(model, signal) {
  if (model.classes.length > MOST_CLASSES) return fill("#confusion", note("There are too many classes to show."));
  const { confusion } = await call(modelPath(model.id, "/evaluate"), { json: { dataset_id: model.dataset_id }, signal });
  const rows = confusion.map((counts, i) => {
    const entries = counts.map((n, j) => element("td", { className: i === j ? "right" : n ? "" : "none" }, count(n)));
    return element("tr", {}, cells("th", [model.classes[i]]), entries);
  });
  fill("#confusion", element("table", {}, element("tr", {}, cells("th", ["True ↓ Predicted →", ...model.classes])), rows));
}

/** Resolves to the witness rows, if there are any. */
export async function showVerdict(model, label, signal) {
  const proof = await call(modelPath(model.id, "/separability"), { query: { label }, signal });
  const headline = { true: "✓ Yes", false: "✗ No", null: "Not decided" }[proof.separable];
  fill(
    "#verdict",
    paragraph(element("strong", {}, headline), model.classes.length > 2 && `, for ${label} against the rest`),
    paragraph(proof.message),
    proof.mistake_bound && proof.margin && note(`The widest margin is ${number(proof.margin)}. A plain perceptron makes at most ${number(proof.mistake_bound)} updates.`),
    proof.witness && note(`Witness rows: ${list(proof.witness.rows, 40, String)}. A mix of those on one side is also a mix of those on the other.`),
  );
  if (!proof.witness) return [];
  return (await call(modelPath(model.id, "/rows"), { query: { indices: proof.witness.rows.slice(0, 100).join() }, signal })).rows;
}
