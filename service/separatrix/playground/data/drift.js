// How a new file differs from the rows that the model was trained on.

/** @import { Drift, Model } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, list, percent, signed } from "../core/format.js";
import { resource } from "../core/resource.js";
import { call, modelPath } from "../service/api.js";
import { awaited, note, warnings } from "../ui/widgets.js";

const MOST_COLUMNS = 50;
const MOST_LABELS = 10;

const driftOf = resource(
  /** @returns {Promise<Drift>} */
  (signal, /** @type {Model} */ model, /** @type {File} */ file) =>
    call(modelPath(model.id, "/drift"), { file, signal }),
);

/** @param {Drift["labels"][number]} predicted */
const shareText = ({ label, share, training_share: before }) =>
  `“${label}” ${percent(share)}${before === null ? "" : ` (${percent(before)} in training)`}`;

/** @param {Drift["columns"]} columns */
function changes(columns) {
  const entries = columns
    .slice(0, MOST_COLUMNS)
    .map(({ column, message, shift, label, drifted }) =>
      h(
        drifted ? "li.warning" : "li",
        h("strong", column),
        `: ${message} `,
        h("small", `The mean score${label === undefined ? "" : ` of “${label}”`} moves by ${signed(shift)}.`),
      ),
    );
  return h("ul.changes", entries);
}

/**
 * @param {Model} model
 * @param {File} file
 */
export function driftPanel(model, file) {
  /** @param {Drift} drift */
  function draw({ rows, drifted, columns, labels, warnings: notices }) {
    const moved = columns.filter((column) => column.drifted);
    const steady = columns.filter((column) => !column.drifted);
    const verdict = drifted ? "have drifted from the training rows" : "show no drift that matters to the model";
    return [
      h("p", { role: "status" }, `The ${counted(rows, "row")} of ${file.name} `, h("strong", verdict), "."),
      moved.length > 0 && changes(moved),
      note(`Predicted: ${list(labels, MOST_LABELS, shareText)}.`),
      warnings(notices.filter(({ code }) => code !== "drift")),
      steady.length > 0 &&
        h(
          "details",
          h("summary", `${counted(steady.length, "column")} without drift`),
          changes(steady),
          steady.length > MOST_COLUMNS && note(`Only the ${MOST_COLUMNS} that changed most are listed.`),
        ),
    ];
  }
  return h("div.stack", { id: "drift" }, awaited(driftOf(model, file), draw, "Checking…"));
}
