// A newer file, checked against the model: whether it has drifted, and how well the model does on it.

/** @import { Result } from "../types.js" */
import { update } from "../state.js";
import { card, dropZone, note } from "../ui/widgets.js";
import { driftPanel } from "./drift.js";
import { evaluationPanel } from "./evaluation.js";

/** @param {Result} result */
export function checkingCard(result) {
  const { model, fileToCheck: file } = result;
  return card(
    "check",
    "Check a new file",
    note("See what has changed since training. With labels, also see where the model does worse, and compare models."),
    dropZone("Choose a file to check", (chosen) => update(result, { fileToCheck: chosen, by: "" })),
    file && [driftPanel(model, file), evaluationPanel(result, file)],
  );
}
