// How the run ended.

/** @import { Run } from "../types.js" */
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { accuracyFigures } from "../ui/accuracy.js";
import { copyLink } from "../ui/sharing.js";
import { card, figure, warnings } from "../ui/widgets.js";
import { advice, hasOneClass, ONE_CLASS } from "./verdict.js";

/** @type {Record<string, string>} */
const STOPS = {
  separated: "It separated the classes.",
  solved: "It reached the optimum.",
  not_separable: "Its errors prove that the classes cannot be separated.",
  cycle: "It went round in a cycle, so more epochs cannot help.",
  max_epochs: "It used all of its epochs.",
  time_limit: "It ran out of time.",
  trace_limit: "It stopped when its trace reached the size limit.",
};

// The service words these for a programmer. The advice says the same to a student.
const ADVISED = ["not_converged", "class_never_predicted", "diverged", "untrained"];

/** @param {Run} run */
export function ending(run) {
  if (run.model.learned) return "It went on to learn from rows that are not drawn.";
  return hasOneClass(run) ? ONE_CLASS : STOPS[run.model.training.stop_reason];
}

/** @param {Run} run */
export function inexactNote({ setup: { whyInexact } }) {
  return whyInexact && h("p.note.inexact", `This run is in float64, so rounding may decide a tie. ${whyInexact}`);
}

/** @param {Run} run */
export function outcomeCard(run) {
  const { model } = run;
  const { training, cross_validation: validation, hyperplanes } = model;
  const hasLearned = Boolean(model.learned);
  const updates = hyperplanes.length > 1 ? "Updates, all classes" : "Updates";
  return card(
    "outcome",
    "At the end",
    h("p", model.name && h("strong", `${model.name}: `), ending(run)),
    h(
      "dl.figures",
      accuracyFigures(model),
      !validation && [figure("Epochs", count(training.epochs)), figure(updates, count(training.updates))],
    ),
    inexactNote(run),
    !hasLearned && advice(run),
    warnings(model.warnings.filter(({ code }) => !ADVISED.includes(code))),
    h("div.row.spread", copyLink(), h("a", { href: `#model=${model.id}&view=data` }, "Predict and export")),
  );
}
