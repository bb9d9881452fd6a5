// A second file, scored by the model and ready to download.

/** @import { Notice, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, number, percent } from "../core/format.js";
import { resource } from "../core/resource.js";
import { download } from "../core/transfer.js";
import { call, callForFile, modelPath } from "../service/api.js";
import { update } from "../state.js";
import { awaited, card, filePicker, note, scroller, table, warnings } from "../ui/widgets.js";
import { chosenThreshold } from "./actions.js";
import { shareBars, withRows } from "./bars.js";
import { hasThreshold } from "./threshold.js";

const ROWS_SHOWN = 5;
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
  const first = [];
  /** @type {Map<string, number>} */
  const labels = new Map();
  let rows = 0;
  for (const row of lines) {
    if (rows < ROWS_SHOWN) first.push(row);
    labels.set(row[0], (labels.get(row[0]) ?? 0) + 1);
    rows += 1;
  }
  return { headings, first, rows, labels: [...labels].sort((one, other) => other[1] - one[1]) };
}

const scoresOf = resource(
  async (signal, /** @type {string} */ id, /** @type {File} */ file, /** @type {number | null} */ threshold) => {
    const path = modelPath(id, "/predict");
    const asCsv = { query: { explain: true, threshold }, headers: { Accept: "text/csv" } };
    const { content, header } = await callForFile(path, { file, signal, ...asCsv });
    const summary = overview(await content.text());
    // CSV comes with only the codes of its warnings. JSON has their messages, but is too large for very many rows.
    const codes = header("Separatrix-Warnings");
    /** @type {Notice[]} */
    let notices = codes ? [{ code: codes, message: `The service warned of: ${codes.replaceAll("_", " ")}.` }] : [];
    if (codes && summary.rows <= MOST_ROWS_AS_JSON) notices = (await call(path, { file, signal })).warnings;
    return { content, notices, ...summary };
  },
  200,
);

/**
 * @param {string} heading
 * @param {string} cell
 */
const cellText = (heading, cell) =>
  cell && /^(score|distance|probability(_.*)?)$/.test(heading) ? number(Number(cell)) : cell;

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
    scoresOf(model.id, file, threshold),
    ({ content, notices, headings, first, rows, labels }) => {
      const bars = labels.slice(0, MOST_LABELS).map(([label, amount]) => ({
        name: withRows(classOf(label), amount),
        share: amount / rows,
        text: percent(amount / rows),
      }));
      const lines = first.map((row) =>
        h(
          "tr",
          row.map((cell, at) => h("td", cellText(headings[at], cell))),
        ),
      );
      return [
        h("p", { role: "status" }, `Scored ${counted(rows, "row")} of ${file.name}${rule}.`),
        shareBars(bars),
        warnings(notices),
        scroller("The first predictions", table(headings, lines)),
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
  const chooseFile = (/** @type {File} */ file) => update(result, { fileToScore: file });
  const picker = filePicker(h("strong", "Choose a file to score"), chooseFile, "drop");
  /** @param {DragEvent} event */
  function ondrop(event) {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    chooseFile(file);
  }
  return card(
    "score",
    "Score another file",
    note("It needs the same columns. You get a CSV with a line for each row: its label, its main reasons and any id."),
    h("div", { ondrop }, picker),
    result.fileToScore && scored(result, result.fileToScore),
  );
}
