// Which classes are taken for which.

/** @import { Figures, Label, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { count, counted, percent } from "../core/format.js";
import { resource } from "../core/resource.js";
import { call, modelPath } from "../service/api.js";
import { howValidated } from "../ui/accuracy.js";
import { awaited, card, note, scroller, table } from "../ui/widgets.js";

const MOST_CLASSES = 40;
const MOST_HEADING_LETTERS = 70;

const trainingFigures = resource(
  /** @returns {Promise<Figures>} */
  (signal, /** @type {Result} */ { model }) =>
    call(modelPath(model.id, "/evaluate"), { fields: { dataset_id: model.dataset_id }, signal }),
);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * @param {Label[]} classes
 * @param {number[][]} confusion A row for each true class, and a column for each predicted one.
 */
export function confusionTable(classes, confusion) {
  // Many long names do not fit above the columns, so the classes are then numbered.
  const isNumbered = classes.length > 2 && classes.join("").length > MOST_HEADING_LETTERS;
  const rows = confusion.map((counts, own) => {
    const total = sum(counts);
    const cells = counts.map((amount, given) => {
      const look = !amount ? "none" : given === own ? "right" : "wrong";
      return h(`td.${look}`, { style: { "--share": String(amount / (total || 1)) } }, count(amount));
    });
    return h(
      "tr",
      h("th", { scope: "row" }, isNumbered && `#${own + 1} `, String(classes[own])),
      cells,
      h("td", percent(total ? counts[own] / total : null)),
    );
  });
  const headings = [
    "True ↓ Predicted →",
    ...classes.map((label, at) => (isNumbered ? `#${at + 1}` : String(label))),
    "Found",
  ];
  return h("div.confusion", scroller("Counts by true and predicted class", table(headings, rows)));
}

/** @param {Result} result */
export function confusionCard(result) {
  const { dataset_id: datasetId, classes, cross_validation: validation } = result.model;
  const heldOut = validation?.confusion;
  if (classes.length > MOST_CLASSES || !(heldOut || datasetId)) return null;
  const counts = heldOut
    ? confusionTable(classes, heldOut)
    : awaited(trainingFigures(result), ({ confusion = [] }) => confusionTable(classes, confusion));
  return card(
    "confusion",
    heldOut ? "Mistakes on held-out rows" : "Mistakes on training rows",
    counts,
    note(
      heldOut && `These are ${counted(validation.rows, "row")}${howValidated(validation)}. `,
      "“Found” is a class's recall: the share of its rows that got the right label.",
    ),
  );
}
