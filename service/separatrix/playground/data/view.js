// The Your data view: from a file to a decision.

/** @import { Result, Source } from "../types.js" */
import { h } from "../core/dom.js";
import { isUnderWay } from "../service/jobs.js";
import { state, update } from "../state.js";
import { curlCard } from "../ui/sharing.js";
import { button, card, filePicker, note, takeLostFocus } from "../ui/widgets.js";
import { chooseFile, startOver, trainAgain } from "./actions.js";
import { checkingCard } from "./checking.js";
import { confusionCard } from "./confusion.js";
import { effectsCard } from "./effects.js";
import { exampleFile } from "./example.js";
import { exportCard } from "./export.js";
import { scoringCard } from "./scoring.js";
import { setupForm } from "./setup.js";
import { fitStatus } from "./status.js";
import { summaryCard } from "./summary.js";
import { hasThreshold, thresholdCard } from "./threshold.js";
import { trialCard } from "./trial.js";

const { data } = state;

function welcome() {
  const invitation = [
    h("strong", "Choose a file, or drop it here"),
    h("span.note", "CSV, Excel, Parquet, JSON, ARFF or LIBSVM, also zipped"),
  ];
  return h(
    "section.card.welcome",
    h("h2", "From a table to a decision"),
    h("p", "Train a classifier on your own rows. See how well it will do on new ones and why, then put it to use."),
    data.fit && fitStatus(data.fit),
    filePicker(invitation, chooseFile, "drop"),
    h(
      "div.row",
      button("Try an example table", () => chooseFile(exampleFile())),
    ),
    note("Nothing is stored until you press Train."),
  );
}

/** @param {Source | null} source */
function tableCard(source) {
  const { result, isEditing, fit, request } = data;
  const title = source?.file?.name ?? request?.fileName ?? (source ? "A stored table" : "An imported model");
  const toggle = button("Columns and options", () => update(data, { isEditing: !isEditing }), {
    "aria-expanded": isEditing,
  });
  return h(
    "section.card.table",
    { "aria-labelledby": "table-title", tabindex: -1, mounted: takeLostFocus },
    h(
      "div.row.spread",
      h("h2", { id: "table-title" }, title),
      h(
        "div.row",
        result && source && toggle,
        result?.model.request && filePicker("Train again on a new file", (file) => trainAgain(result.model, file)),
        filePicker("Choose another file", chooseFile),
        !result && !isUnderWay(fit) && button("Cancel", startOver),
      ),
    ),
    source && (isEditing || !result) && setupForm(source),
  );
}

/** @param {Result} result */
function results(result) {
  const { model } = result;
  const validation = model.cross_validation;
  const canChooseThreshold = hasThreshold(model) && validation?.thresholds;
  return [
    summaryCard(model),
    effectsCard(result),
    canChooseThreshold
      ? h("div.halves", thresholdCard(result, validation), trialCard(result))
      : [confusionCard(result), trialCard(result)],
    scoringCard(result),
    checkingCard(result),
    h("div.halves", { key: "last" }, exportCard(result), data.request && curlCard(model, data.request)),
  ];
}

function content() {
  const { source, result, fit } = data;
  if (source || result) return [tableCard(source), result && results(result)];
  return fit && isUnderWay(fit) ? card("following", "A stored model", fitStatus(fit)) : welcome();
}

export const dataView = () => h("div.data", content());
