// One row to try, with its label and the reasons for it.

/** @import { Child } from "../core/dom.js" */
/** @import { Cell, Column, Model, Notice, Prediction, Reason, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { count, largest, number, percent, signed } from "../core/format.js";
import { resource } from "../core/resource.js";
import { call, modelPath } from "../service/api.js";
import { update } from "../state.js";
import { awaited, card, field, note, scroller, select, submitted, warnings } from "../ui/widgets.js";
import { chosenThreshold } from "./actions.js";
import { effectBars, shareBars } from "./bars.js";
import { sum } from "./confusion.js";
import { directions } from "./effects.js";
import { readNumber, valueText, writeNumber } from "./numerals.js";
import { hasThreshold } from "./threshold.js";

const MOST_INPUTS = 200;
const MOST_CHOICES = 300;
const MOST_REASONS = 6;
const MOST_CLASSES = 4;

/** Resolves to each cell in the first row of a dataset. */
const firstRowOf = resource(async (signal, /** @type {string | null} */ datasetId) => {
  if (!datasetId) return new Map();
  /** @type {{ columns: Column[], preview: Cell[][] }} */
  const { columns, preview } = await call(`datasets/${datasetId}`, { signal });
  return new Map(preview[0].map((cell, at) => [columns[at].name, cell]));
});

const predictionOf = resource(
  /** @returns {Promise<{ predictions: Prediction[], warnings: Notice[] }>} */
  (signal, /** @type {Model} */ model, /** @type {string} */ row, /** @type {number | null} */ threshold) =>
    call(modelPath(model.id, "/predict"), {
      fields: { x: [JSON.parse(row)] },
      query: { explain: true, threshold },
      signal,
    }),
  120,
);

/**
 * @param {Column} column
 * @param {string} text
 */
function cellOf({ type, decimal }, text) {
  if (!text.trim()) return null;
  const value = readNumber(text, decimal);
  return type === "number" && Number.isFinite(value) ? value : text;
}

/**
 * @param {Result} result
 * @param {Column} column
 * @param {string} value
 */
function input(result, { name, type, unit, categories }, value) {
  const set = (/** @type {string} */ text) => update(result, { cells: new Map(result.cells).set(name, text) });
  if (categories && categories.length <= MOST_CHOICES) {
    const choices = [...new Set([...categories, value])].filter(Boolean);
    return field(name, select([["", "(empty)"], ...choices], value, set, { name }));
  }
  const control = h(type === "text" ? "textarea" : "input", {
    name,
    value,
    placeholder: "empty",
    autocomplete: "off",
    oninput: (event) => set(event.currentTarget.value),
  });
  return field(unit ? `${name} (${unit})` : name, control);
}

/**
 * @param {Model} model
 * @param {Reason} reason
 */
function reasonName(model, { column, value, words }) {
  if (column === null) return "the other columns";
  if (words?.length)
    return [column, h("small", `: ${words.map(({ word, effect }) => `${word} ${signed(effect)}`).join(", ")}`)];
  return [column, h("small", ` = ${valueText(model, column, value)}`)];
}

/**
 * @param {Result} result
 * @param {Prediction} prediction
 */
function reasonsFor({ model }, { label, reasons, baseline, score }) {
  if (!reasons || baseline == null) return note(`The score is ${number(score)}. This model gives no reasons.`);
  /** @type {{ name: Child, effect: number }[]} */
  const entries = reasons
    .slice(0, MOST_REASONS)
    .map((each) => ({ name: reasonName(model, each), effect: each.effect }));
  const rest = reasons.slice(MOST_REASONS).map(({ effect }) => effect);
  if (rest.length) entries.push({ name: `${count(rest.length)} more`, effect: sum(rest) });
  return [
    h("h3", "Reasons"),
    effectBars(entries, largest(entries.map(({ effect }) => effect))),
    directions(model, model.classes.length === 2 ? model.hyperplanes[0].label : label),
    note(`A typical row scores ${number(baseline)}. These effects bring this one to ${number(score)}.`),
  ];
}

/**
 * @param {Result} result
 * @param {Prediction} prediction
 */
function outcome(result, prediction) {
  const { model } = result;
  const likeliest = Object.entries(prediction.probabilities ?? {}).sort((first, second) => second[1] - first[1]);
  // No probability is truly 0 or 1, even where floating point says so.
  const textOf = (/** @type {number} */ share) => percent(Math.min(Math.max(share, 1e-9), 1 - 1e-9));
  const bars = likeliest.slice(0, MOST_CLASSES).map(([name, share]) => ({ name, share, text: textOf(share) }));
  const rule = `“${model.hyperplanes[0].label}” needs a probability of ${percent(chosenThreshold(result))}.`;
  return [
    h("p.predicted", { role: "status" }, "Predicted ", h("strong", String(prediction.label))),
    bars.length > 0 && [h("h3", "Probability"), shareBars(bars)],
    hasThreshold(model) && note(rule),
    reasonsFor(result, prediction),
  ];
}

/**
 * @param {Result} result
 * @param {Map<string, Cell>} start
 */
function trial(result, start) {
  const { model, cells, threshold } = result;
  const columns = model.columns.slice(0, MOST_INPUTS);
  function textOf(/** @type {Column} */ { name, decimal }) {
    const first = start.get(name) ?? "";
    return cells.get(name) ?? (typeof first === "number" ? writeNumber(first, decimal) : String(first).trim());
  }
  const row = model.columns.map((column) => cellOf(column, textOf(column)));
  const answer = predictionOf(model, JSON.stringify(row), threshold);
  const inputs = columns.map((column) => input(result, column, textOf(column)));
  return h(
    "form.trial",
    { onsubmit: submitted(answer.retry) },
    h(
      "div.stack",
      start.size > 0 && note("It starts as the first row of the table. Change any value."),
      scroller("The row's values", h("div.fields", inputs)),
      columns.length < model.columns.length && note(`Only the first ${MOST_INPUTS} columns can be changed here.`),
      h("div.row", h("button", "Predict")),
    ),
    h(
      "div.stack.prediction",
      { id: "prediction" },
      awaited(answer, (value) => [outcome(result, value.predictions[0]), warnings(value.warnings)]),
    ),
  );
}

/** @param {Result} result */
export function trialCard(result) {
  const content = awaited(firstRowOf(result.model.dataset_id), (start) => trial(result, start));
  return card("try", "Try a row", content);
}
