// Saving a threshold on the model: the slider's, or one that is typed as a number or as a goal.

/** @import { Result } from "../types.js" */
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { asError } from "../core/tasks.js";
import { update } from "../state.js";
import { button, field, problem, select, submitted } from "../ui/widgets.js";
import { ownThreshold, saveThreshold } from "./actions.js";
import { readNumber } from "./numerals.js";

const GOALS = [
  ["recall", "A recall of at least"],
  ["precision", "A precision of at least"],
  ["costs", "The least cost"],
  ["threshold", "A threshold of"],
];

/**
 * Returns the `threshold` of a request. A share may be typed as 80%, as 80 or as 0.8.
 * @param {Result["goal"]} goal
 */
function thresholdOf({ kind, text }) {
  const amount = readNumber(text.replace("%", "").replace(",", "."));
  if (kind === "costs") {
    if (!(amount > 0)) throw new Error("Type how many false alarms cost as much as one miss, such as 5.");
    return { costs: { false_positive: 1, false_negative: amount } };
  }
  const share = text.includes("%") || amount > 1 ? Number((amount / 100).toPrecision(12)) : amount;
  if (!(share > 0 && share <= 1)) throw new Error("Type a share above 0 and up to 100%, such as 80% or 0.8.");
  return kind === "threshold" ? share : { [kind]: share };
}

/**
 * @param {Result} result
 * @param {() => unknown} wanted
 */
async function save(result, wanted) {
  if (result.isSaving) return;
  update(result, { isSaving: true, saveError: null });
  try {
    await saveThreshold(result, wanted());
  } catch (error) {
    update(result, { saveError: asError(error) });
  }
  update(result, { isSaving: false });
}

/** @param {Result} result */
export function thresholdSaving(result) {
  const { model, threshold, goal, isSaving, saveError } = result;
  const isCost = goal.kind === "costs";
  const amount = h("input", {
    value: goal.text,
    placeholder: { costs: "5", threshold: "0.005" }[goal.kind] ?? "80%",
    autocomplete: "off",
    oninput: (event) => update(result, { goal: { ...goal, text: event.currentTarget.value } }),
  });
  const chooseKind = (/** @type {string} */ kind) => update(result, { goal: { kind, text: "" }, saveError: null });
  const busy = { "aria-disabled": isSaving };
  return [
    threshold !== null &&
      h(
        "div.row",
        { key: "slider" },
        button("Save this threshold", () => save(result, () => threshold), busy),
        button("Reset", () => update(result, { threshold: null })),
      ),
    h(
      "form.row.bottom",
      { onsubmit: submitted(() => save(result, () => thresholdOf(goal))) },
      field("Or aim for", select(GOALS, goal.kind, chooseKind)),
      field(isCost ? "False alarms worth one miss" : "Goal", amount, { key: "amount" }),
      h("button", busy, "Save this goal"),
    ),
    saveError && problem(saveError.message),
    h(
      "p.note",
      { role: "status" },
      `The stored model${model.name ? `, “${model.name}”,` : ""} has ${number(ownThreshold(model))}.`,
      " Saving changes it for every program that calls it.",
    ),
  ];
}
