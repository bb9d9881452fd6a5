// The threshold of a model of two classes, with the precision and recall that it gives on the held-out rows.

/** @import { CrossValidation, Model, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { update } from "../state.js";
import { howValidated } from "../ui/accuracy.js";
import { chart, line, picture } from "../ui/chart.js";
import { card, figure, note } from "../ui/widgets.js";
import { chosenThreshold, ownThreshold } from "./actions.js";
import { confusionTable, sum } from "./confusion.js";
import { thresholdSaving } from "./goal.js";

const SIZE = { width: 440, height: 170 };

/** @param {Model} model */
export const hasThreshold = ({ algorithm, classes }) => algorithm === "logistic" && classes.length === 2;

/**
 * Returns the confusion matrix of the held-out rows at the chosen threshold.
 * @param {Result} result
 * @param {CrossValidation} validation
 */
function confusionAt({ model, threshold }, { confusion = [], thresholds = [] }) {
  if (threshold === null) return confusion;
  const positive = model.classes.indexOf(model.hyperplanes[0].label);
  // The service leaves out the thresholds that no row reaches.
  const { flagged = 0, precision = 0 } = thresholds.find((row) => Math.abs(row.threshold - threshold) < 1e-9) ?? {};
  const found = Math.round(precision * flagged);
  return confusion.map((counts, own) => {
    const given = own === positive ? found : flagged - found;
    return counts.map((_, predicted) => (predicted === positive ? given : sum(counts) - given));
  });
}

/**
 * @param {CrossValidation} validation
 * @param {number} threshold
 */
function curves({ thresholds = [] }, threshold) {
  const unit = [0, 1];
  const plot = chart(SIZE, [unit, unit], { titles: ["threshold"], yText: (share) => `${Math.round(100 * share)}%` });
  const precisions = thresholds.map((row) => plot.toPixel([row.threshold, row.precision]));
  const recalls = thresholds.map((row) => plot.toPixel([row.threshold, row.recall ?? 0]));
  const now = unit.map((height) => plot.toPixel([threshold, height]));
  const series = [line("series", precisions), line("series.second", recalls), line("now", now)];
  return [
    picture(SIZE, "Precision and recall at each threshold", plot.axes, series),
    h("p.note.series-key", h("span", "Precision"), h("span.second", "Recall")),
  ];
}

/**
 * @param {Result} result
 * @param {CrossValidation} validation
 */
export function thresholdCard(result, validation) {
  const { model } = result;
  const threshold = chosenThreshold(result);
  const { label } = model.hyperplanes[0];
  const positive = model.classes.indexOf(label);
  const confusion = confusionAt(result, validation);
  const found = confusion[positive][positive];
  const flagged = found + confusion[1 - positive][positive];
  const rows = sum(confusion.map(sum));
  const slider = h("input", {
    id: "threshold",
    type: "range",
    min: 0.01,
    max: 0.99,
    step: 0.01,
    value: threshold,
    oninput({ currentTarget: { valueAsNumber } }) {
      update(result, { threshold: valueAsNumber === ownThreshold(model) ? null : valueAsNumber });
    },
  });
  return card(
    "decision",
    `When to say “${label}”`,
    h("div.slider", h("label", { for: "threshold" }, "Threshold"), slider, h("strong", number(threshold))),
    note(
      `A row is flagged as “${label}” from this probability on, also in the tried row and the scored file.`,
      ` These figures are for ${count(rows)} held-out rows${howValidated(validation)}.`,
    ),
    h(
      "dl.figures",
      figure("Precision", percent(flagged ? found / flagged : null), "of the flagged are right"),
      figure("Recall", percent(found / sum(confusion[positive])), `of all “${label}” are found`),
      figure("Flagged", percent(flagged / rows), `${count(flagged)} of ${count(rows)}`),
    ),
    curves(validation, threshold),
    confusionTable(model.classes, confusion),
    thresholdSaving(result),
  );
}
