// What to expect of a model, before anything else is said about it.

/** @import { Model, Span } from "../types.js" */
import { h } from "../core/dom.js";
import { count, counted, percent } from "../core/format.js";
import { accuracyFigures } from "../ui/accuracy.js";
import { note, scroller, table, takeLostFocus, warnings } from "../ui/widgets.js";

/** @param {Model} model */
function method({ cross_validation: validation, training, threshold, selection, time_column: time }) {
  if (!validation)
    return "This model was not cross-validated, so its accuracy on new rows is unknown, and likely lower.";
  const isForward = validation.scheme === "forward";
  const sample = validation.rows < training.rows && !isForward ? "a sample of " : "";
  const parts = [
    `Measured by ${validation.folds}-fold cross-validation on ${sample}${counted(validation.rows, "row")},`,
    `each scored by a model that had ${isForward ? `been trained on the past, by “${time}”` : "not seen it"}.`,
    "The ± is one standard error.",
    threshold !== undefined && `The threshold is ${percent(threshold)}.`,
    selection && "The figure helped to choose the model, so it leans slightly high.",
  ];
  return parts.filter(Boolean).join(" ");
}

/** @param {Span[]} spans */
function spanTable(spans) {
  const rows = spans.map(({ start, end, rows, accuracy, baseline, log_loss: loss }) => {
    const figures = [count(rows), percent(accuracy), percent(baseline), loss?.toFixed(3) ?? "–"];
    const ends = [start, end].map((time) => String(time).replace("T", " "));
    return h(
      "tr",
      h("th", { scope: "row" }, ends.join(" to ")),
      figures.map((text) => h("td", text)),
    );
  });
  const headings = ["Held-out span", "Rows", "Accuracy", "Baseline", "Log loss"];
  return h("div.spans", scroller("Figures for each span of time", table(headings, rows)));
}

/** @param {Model} model */
function description({ algorithm, options, columns, training, selection }) {
  const terms = { curves: " with curves", pairs: " with curves and pairs" }[String(options.terms)] ?? "";
  const chosen = selection ? "auto chose " : "";
  return `${chosen}${algorithm}${terms} · ${counted(columns.length, "column")} · ${count(training.rows)} training rows`;
}

/** @param {Model} model */
export function summaryCard(model) {
  const title = `${model.name ?? "A model"} for ${model.target}`;
  return h(
    "section.card.summary",
    { id: "summary", "aria-labelledby": "summary-title", tabindex: -1, mounted: takeLostFocus },
    h(
      "div.row.spread",
      h("div", h("h2", { id: "summary-title" }, title), note(description(model))),
      model.dataset_id && h("a", { href: `#model=${model.id}&step=0` }, "Step through its training"),
    ),
    h("dl.figures", accuracyFigures(model)),
    note(method(model)),
    model.cross_validation?.spans && spanTable(model.cross_validation.spans),
    warnings(model.warnings),
  );
}
