// How good a model is. A figure always says which rows it was measured on, and the one for new rows leads.

/** @import { CrossValidation, Model, Summary } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, percent } from "../core/format.js";
import { figure } from "./widgets.js";

const SCHEMES = {
  random: "in random folds",
  groups: "with groups kept together",
  forward: "forward in time",
  blocks: "in blocks of neighbouring rows",
};

/**
 * Returns a clause that says how rows were held out, or nothing if the model does not say.
 * @param {CrossValidation} validation
 */
export const howValidated = ({ scheme }) => (scheme ? `, validated ${SCHEMES[scheme]}` : "");

/** @param {CrossValidation} validation */
const rowsToCome = ({ scheme }) => (scheme === "forward" ? "later rows" : "new rows");

/** @param {Model} model */
function commonestClass({ cross_validation: validation }) {
  const [commonest] = [...(validation?.per_class ?? [])].sort((first, second) => second.rows - first.rows);
  return commonest ? `“${commonest.label}”` : "the commonest class";
}

/** @param {Model} model */
export function accuracyFigures(model) {
  const { cross_validation: validation, training, learned } = model;
  const seenName = learned ? "Accuracy on the last batch it learned" : "Accuracy on training rows";
  if (!validation) return figure(seenName, percent(training.accuracy));

  const { accuracy, standard_error: error, baseline, rare_class: rare } = validation;
  const detail = `± ${(100 * error).toFixed(1)} points${howValidated(validation)}`;
  return [
    h(
      "div.figure.leading",
      figure(`Accuracy to expect on ${rowsToCome(validation)}`, percent(accuracy), detail).children,
    ),
    baseline !== undefined && figure("Baseline", percent(baseline), `by always answering ${commonestClass(model)}`),
    rare && figure(`Recall of the rare “${rare.label}”`, percent(rare.recall), `of its ${counted(rare.rows, "row")}`),
    h("div.figure.minor", figure(seenName, percent(training.accuracy), "which it has already seen").children),
  ];
}

/** @param {Summary} model */
export function accuracyLine({ cross_validation: validation, training, learned, status }) {
  if (!training || status !== "ready") return status;
  if (!validation) return `${percent(training.accuracy)} on ${learned ? "its last batch" : "training rows"}`;
  const baseline = validation.baseline === undefined ? "" : `, baseline ${percent(validation.baseline)}`;
  return `${percent(validation.accuracy)} on ${rowsToCome(validation)}${baseline}${howValidated(validation)}`;
}
