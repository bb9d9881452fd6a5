// The table of a file's columns, in which each can be left out or given another type.

/** @import { Choices, Fields, Preview, PreviewColumn } from "../types.js" */
import { h } from "../core/dom.js";
import { count, shortened } from "../core/format.js";
import { memo } from "../core/memo.js";
import { note, scroller, select, table } from "../ui/widgets.js";
import { choose } from "./actions.js";
import { selectionOf } from "./choices.js";

const TYPES = ["number", "category", "text", "date"];
const CELLS_SHOWN = 5;

/**
 * @param {string} name
 * @param {Fields} selection
 */
function specialRole(name, { target, weight_column: weight, group_column: group }) {
  if (name === target) return "to predict";
  if (name === weight) return "row weight";
  return name === group ? "group" : null;
}

/**
 * @param {PreviewColumn} column
 * @param {string[]} cells
 * @param {string | null} role
 * @param {Choices} choices
 */
function columnRow(column, cells, role, choices) {
  const { name, missing } = column;
  const isUsed = choices.use.get(name) ?? (choices.types.has(name) || column.role !== "left_out");
  const type = choices.types.get(name) ?? column.kind ?? column.type;
  const tick = h("input", {
    type: "checkbox",
    checked: isUsed,
    "aria-label": `Use ${name}`,
    onchange: (event) => choose({ use: new Map(choices.use).set(name, event.currentTarget.checked) }),
  });
  const setType = (/** @type {string} */ chosen) => choose({ types: new Map(choices.types).set(name, chosen) });
  const types = [...new Set([...TYPES, column.kind ?? type, type])].map((each) => [
    each,
    each === "truth" ? "yes or no" : each,
  ]);
  return h(
    "tr",
    { key: name, "data-role": role ? "special" : isUsed ? "used" : "left-out" },
    h("th", { scope: "row" }, role ? h("div.name", name) : h("label.name", tick, h("span", name))),
    h(
      "td",
      role
        ? h("span.badge", role)
        : select(types, type, setType, { "aria-label": `Type of ${name}`, disabled: !isUsed }),
    ),
    h("td", missing ? `${count(missing)} empty` : ""),
    h(
      "td",
      h(
        "div.cells",
        cells.map((cell) => h("span", cell)),
      ),
      column.note && h("p.remark", column.note),
    ),
  );
}

export const columnTable = memo(
  /**
   * @param {Preview} plain
   * @param {Preview} chosen
   * @param {Choices} choices
   */
  (plain, chosen, choices) => {
    const selection = selectionOf(choices, plain);
    const rows = chosen.columns.map((column, at) => {
      const cells = chosen.preview.slice(0, CELLS_SHOWN).map((row) => shortened(String(row[at] ?? "") || "–", 48));
      return columnRow(column, cells, specialRole(column.name, selection), choices);
    });
    return h(
      "div.columns",
      scroller("Columns", table(["Column", "Type", "Gaps", "First rows"], rows)),
      chosen.columns.length >= 1000 && note("Only the first 1,000 columns are listed. Any others are used too."),
    );
  },
);
