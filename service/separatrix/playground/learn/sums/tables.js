// The matrices and the tables of rows that some explanations show.

/** @import { Child } from "../../core/dom.js" */
/** @import { Matrices, Run } from "../../types.js" */
import { h } from "../../core/dom.js";
import { largest, number, withoutResidue } from "../../core/format.js";
import { resource } from "../../core/resource.js";
import { awaited, note, scroller } from "../../ui/widgets.js";

const LONGEST_SIDE = 8;
const WIDEST_LOADED = 300;
const MOST_COLUMNS = 40;

const matricesOf = resource(
  /** @returns {Promise<Matrices>} */
  (signal, /** @type {Run} */ run) => run.trace.read("/matrices", {}, signal),
);

/**
 * @param {Run} run
 * @param {(matrices: Matrices) => Child} write
 */
export function withMatrices(run, write) {
  const isWide = run.model.features.length > WIDEST_LOADED;
  return isWide ? note("There are too many features to show the matrices.") : awaited(matricesOf(run), write);
}

/**
 * @param {string} name
 * @param {number[][]} values
 */
export function matrix(name, values) {
  const scale = largest(values.map(largest));
  const rows = values.slice(0, LONGEST_SIDE).map((row) => {
    const cells = row.slice(0, LONGEST_SIDE).map((value) => h("td", number(withoutResidue(value, scale))));
    return h("tr", cells, row.length > LONGEST_SIDE && h("td", "…"));
  });
  const more = values.length > LONGEST_SIDE && h("tr", h("td", "⋮"));
  return h("div.equation", h("span", `${name} =`), scroller(name, h("table.matrix", h("tbody", rows, more))));
}

/**
 * Returns a table with a column for each entry, and a line for each way to write one.
 * @template T
 * @param {string} title
 * @param {T[]} entries
 * @param {Record<string, (entry: T) => string>} lines
 */
export function byRow(title, entries, lines) {
  const rows = Object.entries(lines).map(([name, write]) => {
    const cells = entries.slice(0, MOST_COLUMNS).map((entry) => h("td", write(entry)));
    return h("tr", h("th", { scope: "row" }, name), cells, entries.length > MOST_COLUMNS && h("td", "…"));
  });
  return scroller(title, h("table.gram", h("tbody", rows)));
}
