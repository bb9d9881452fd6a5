// A second file, scored by the model and ready to download.

/** @import { Model, Notice, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, number, percent, shortened } from "../core/format.js";
import { resource } from "../core/resource.js";
import { download } from "../core/transfer.js";
import { call, callForFile, modelPath } from "../service/api.js";
import { update } from "../state.js";
import { awaited, card, dropZone, note, scroller, table, warnings } from "../ui/widgets.js";
import { chosenThreshold } from "./actions.js";
import { shareBars, withRows } from "./bars.js";
import { valueText } from "./numerals.js";
import { hasThreshold } from "./threshold.js";

const ROWS_SHOWN = 5;
const OWN_COLUMNS_SHOWN = 3;
// A wider table is a matrix of measurements, of which only the ids are worth copying.
const MOST_COPIED_COLUMNS = 300;
const MOST_LABELS = 10;
const MOST_ROWS_AS_JSON = 200_000;

/**
 * Yields the rows of the CSV that the service writes.
 * @param {string} text
 */
function* rowsOf(text) {
  let row = [];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^,\r\n]*))(,|\r?\n)/gy)) {
    row.push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === ",") continue;
    yield row;
    row = [];
  }
}

/** @param {string} text */
function overview(text) {
  const lines = rowsOf(text);
  const headings = lines.next().value ?? [];
  const place = headings.indexOf("label");
  const first = [];
  /** @type {Map<string, number>} */
  const labels = new Map();
  let rows = 0;
  for (const row of lines) {
    if (rows < ROWS_SHOWN) first.push(row);
    labels.set(row[place], (labels.get(row[place]) ?? 0) + 1);
    rows += 1;
  }
  return { headings, first, rows, labels: [...labels].sort((one, other) => other[1] - one[1]) };
}

const scoresOf = resource(
  async (signal, /** @type {Model} */ model, /** @type {File} */ file, /** @type {number | null} */ threshold) => {
    const path = modelPath(model.id, "/predict");
    const include = model.columns.length <= MOST_COPIED_COLUMNS ? "*" : null;
    const asCsv = { query: { explain: true, threshold, include }, headers: { Accept: "text/csv" } };
    const { content, header } = await callForFile(path, { file, signal, ...asCsv });
    const text = await content.text();
    const summary = overview(text);
    // Excel takes a CSV for UTF-8 only if it starts with a byte order mark.
    const marked = /\P{ASCII}/u.test(text) ? new Blob(["\ufeff", content], { type: content.type }) : content;
    // CSV comes with only the codes of its warnings. JSON has their messages, but is too large for very many rows.
    const codes = header("Separatrix-Warnings");
    /** @type {Notice[]} */
    let notices = codes ? [{ code: codes, message: `The service warned of: ${codes.replaceAll("_", " ")}.` }] : [];
    if (codes && summary.rows <= MOST_ROWS_AS_JSON) notices = (await call(path, { file, signal })).warnings;
    return { content: marked, notices, ...summary };
  },
  200,
);

/**
 * Shows the start of the download in brief: what names a row, its label, and the reasons with their values.
 * @param {Model} model
 * @param {string[]} headings
 * @param {string[][]} rows
 */
function firstRows(model, headings, rows) {
  const own = headings.slice(0, Math.min(OWN_COLUMNS_SHOWN, headings.indexOf("label")));
  const lines = rows.map((row) => {
    const cell = (/** @type {string} */ heading) => row[headings.indexOf(heading)] ?? "";
    const reasons = ["reason_1", "reason_2", "reason_3"]
      .filter(cell)
      .map((reason) => `${cell(reason)} = ${valueText(model, cell(reason), cell(`${reason}_value`))}`);
    const chance = cell("probability") && ` (${percent(Math.min(Number(cell("probability")), 1 - 1e-9))})`;
    return h(
      "tr",
      own.map((heading) => h("td", shortened(cell(heading), 24))),
      h("td", h("strong", cell("label")), chance),
      h("td", reasons.join(" · ")),
    );
  });
  return scroller("The first predictions", table([...own, "Predicted", "Main reasons"], lines));
}

/**
 * @param {Result} result
 * @param {File} file
 */
function scored(result, file) {
  const { model, threshold } = result;
  const rule = hasThreshold(model) ? `, at a threshold of ${number(chosenThreshold(result))}` : "";
  // The CSV has an apostrophe before a label that a spreadsheet would run.
  const classOf = (/** @type {string} */ cell) => String(model.classes.find((label) => `'${label}` === cell) ?? cell);
  const name = `${file.name.replace(/\.[^.]*$/, "")}-scored.csv`;
  return awaited(
    scoresOf(model, file, threshold),
    ({ content, notices, headings, first, rows, labels }) => {
      const bars = labels.slice(0, MOST_LABELS).map(([label, amount]) => ({
        name: withRows(classOf(label), amount),
        share: amount / rows,
        text: percent(amount / rows),
      }));
      return [
        h("p", { role: "status" }, `Scored ${counted(rows, "row")} of ${file.name}${rule}.`),
        shareBars(bars),
        warnings(notices),
        firstRows(model, headings, first),
        h(
          "div.row",
          h("button.primary", { type: "button", onclick: () => download(content, name) }, "Download predictions"),
        ),
      ];
    },
    "Scoring…",
  );
}

/** @param {Result} result */
export function scoringCard(result) {
  return card(
    "score",
    "Score another file",
    note("It needs the model's columns. You get it back as a CSV, with each row's label and main reasons added."),
    dropZone("Choose a file to score", (file) => update(result, { fileToScore: file })),
    result.fileToScore && scored(result, result.fileToScore),
  );
}
