// The model's figures on a labelled file: in all, by a column, and against another model.

/** @import { Against, Evaluation, Interval, Model, Preview, Result, Slice, Summary } from "../types.js" */
import { h } from "../core/dom.js";
import { count, counted, percent, signed } from "../core/format.js";
import { resource } from "../core/resource.js";
import { call, modelPath, Refusal } from "../service/api.js";
import { update } from "../state.js";
import { modelTitle, whenMade } from "../ui/library.js";
import { awaited, field, figure, note, scroller, select, table, warnings } from "../ui/widgets.js";

const MOST_MODELS = 200;

/** Each use keeps its own answer, so that a refused choice leaves the other figures on show. */
const evaluations = () =>
  resource(
    /** @returns {Promise<Evaluation>} */
    (signal, /** @type {Model} */ model, /** @type {File} */ file, parameter = "", /** @type {string} */ value = "") =>
      call(modelPath(model.id, "/evaluate"), { file, query: parameter ? { [String(parameter)]: value } : {}, signal }),
  );
const [overallOf, slicesOf, comparisonOf] = [evaluations(), evaluations(), evaluations()];

const previewOf = resource(
  /** @returns {Promise<Preview>} */
  (signal, /** @type {File} */ file) => call("previews", { file, signal }),
);
const storedModels = resource(
  /** @returns {Promise<{ items: Summary[] }>} */
  (signal, /** @type {File} */ _file, /** @type {Model} */ _model) =>
    call("models", { query: { limit: MOST_MODELS }, signal }),
);

/**
 * @param {Model} model
 * @param {string} column
 * @param {Slice[]} slices
 */
function sliceTable({ classes, hyperplanes }, column, slices) {
  const isBinary = classes.length === 2;
  const rows = slices.map((slice) => {
    const own = slice.per_class?.find(({ label }) => label === hyperplanes[0].label);
    const { lower, upper } = slice.accuracy_interval;
    const cells = [
      count(slice.rows),
      percent(slice.accuracy),
      `${percent(lower)} to ${percent(upper)}`,
      percent(slice.baseline),
    ];
    if (isBinary) cells.push(percent(own?.precision), percent(own?.recall), percent((slice.flagged ?? 0) / slice.rows));
    return h(
      "tr",
      h("th", { scope: "row" }, String(slice.value ?? "(empty)")),
      cells.map((text) => h("td", text)),
    );
  });
  const headings = [
    column,
    "Rows",
    "Accuracy",
    "95% interval",
    "Baseline",
    ...(isBinary ? ["Precision", "Recall", "Flagged"] : []),
  ];
  return h("div.spans", { id: "slices" }, scroller(`Figures by ${column}`, table(headings, rows)));
}

/**
 * @param {string} name
 * @param {Interval} difference
 * @param {number} sign It is 1 if more is better, and −1 if less is.
 * @param {(value: number) => string} write
 */
function differenceFigure(name, { estimate, lower, upper }, sign, write) {
  const verdict = sign * estimate > 0 ? "This model is better." : "The other model is better.";
  const interval = `95% interval: ${write(lower)} to ${write(upper)}.`;
  return figure(name, write(estimate), `${interval} ${lower > 0 || upper < 0 ? verdict : "It could be chance."}`);
}

/** @param {Against} against */
function comparison({ accuracy, changed, difference }) {
  const points = (/** @type {number} */ share) => signed(100 * share);
  const loss = (/** @type {number} */ value) => signed(value, 4);
  return h(
    "div.stack",
    { id: "comparison" },
    h(
      "dl.figures",
      differenceFigure("Difference in accuracy, in points", difference.accuracy, 1, points),
      difference.log_loss && differenceFigure("Difference in log loss", difference.log_loss, -1, loss),
    ),
    note(`The other model's accuracy is ${percent(accuracy)}. They label ${counted(changed, "row")} differently.`),
  );
}

/**
 * @param {Result} result
 * @param {File} file
 */
function breakdowns(result, file) {
  const { model, by, against } = result;
  // A file that cannot be previewed without the model's help still has the model's own columns.
  const preview = previewOf(file).value;
  const columns = (preview?.reading.header ? preview : model).columns.filter(({ name }) => name !== model.target);
  const names = [["", "no column"], ...columns.map(({ name }) => name)];
  const rivals = (storedModels(file, model).value?.items ?? [])
    .filter(({ id, status, target }) => id !== model.id && status === "ready" && target === model.target)
    .map((each) => [each.id, `${modelTitle(each)}, ${whenMade(each)}`]);
  return [
    h(
      "div.row",
      field(
        "Break down by",
        select(names, by, (name) => update(result, { by: name })),
      ),
      rivals.length > 0 &&
        field(
          "Compare with",
          select([["", "no other model"], ...rivals], against, (id) => update(result, { against: id })),
        ),
    ),
    by && awaited(slicesOf(model, file, "by", by), ({ slices = [] }) => sliceTable(model, by, slices)),
    against && awaited(comparisonOf(model, file, "against", against), (all) => all.against && comparison(all.against)),
  ];
}

/**
 * @param {Result} result
 * @param {File} file
 */
export function evaluationPanel(result, file) {
  const { model } = result;
  const answer = overallOf(model, file);
  if (answer.error instanceof Refusal && ["missing_column", "shape_mismatch", "no_rows"].includes(answer.error.code)) {
    return note(`With labels in a column “${model.target}”, you would also see how often the model is right.`);
  }
  return awaited(answer, ({ accuracy, baseline, log_loss: loss, warnings: notices }) => [
    h("h3", "How well it does on this file"),
    h(
      "dl.figures",
      figure("Accuracy", percent(accuracy)),
      figure("Baseline", percent(baseline)),
      loss !== undefined && figure("Log loss", loss.toFixed(3)),
    ),
    note("These use the stored threshold. They are too good if a model was trained on any of these rows."),
    warnings(notices.filter(({ code }) => code.includes("label"))),
    breakdowns(result, file),
  ]);
}
