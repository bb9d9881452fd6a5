// The table of a file's columns, in which each can be left out or given another type.

/** @import { Choices, Fields, Preview, PreviewColumn } from "../types.js" */
import { h } from "../core/dom.js";
import { count, shortened } from "../core/format.js";
import { memo } from "../core/memo.js";
import { note, scroller, select, table } from "../ui/widgets.js";
import { inPageWords } from "../ui/wording.js";
import { choose } from "./actions.js";
import { directedClass, isOrdered, isUsed, selectionOf } from "./choices.js";

const TYPES = ["number", "category", "text", "date"];
const DIRECTIONS = [
  ["", "either way"],
  ["increasing", "only raises"],
  ["decreasing", "only lowers"],
];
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
 * @param {Choices} choices
 */
function directionField(column, choices) {
  const { name } = column;
  const set = (/** @type {string} */ way) => choose({ directions: new Map(choices.directions).set(name, way) });
  const label = { "aria-label": `Direction of ${name}` };
  return isOrdered(choices, column) && select(DIRECTIONS, choices.directions.get(name) ?? "", set, label);
}

/**
 * @param {PreviewColumn} column
 * @param {string[]} cells
 * @param {string | null} role
 * @param {Choices} choices
 * @param {boolean} hasDirections
 */
function columnRow(column, cells, role, choices, hasDirections) {
  const { name, missing } = column;
  const isTicked = isUsed(choices, column);
  const type = choices.types.get(name) ?? column.kind ?? column.type;
  const tick = h("input", {
    type: "checkbox",
    checked: isTicked,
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
    { key: name, "data-role": role ? "special" : isTicked ? "used" : "left-out" },
    h("th", { scope: "row" }, role ? h("div.name", name) : h("label.name", tick, h("span", name))),
    h(
      "td",
      role
        ? h("span.badge", role)
        : select(types, type, setType, { "aria-label": `Type of ${name}`, disabled: !isTicked }),
    ),
    hasDirections && h("td.direction", !role && directionField(column, choices)),
    h("td.gaps", missing ? `${count(missing)} empty` : ""),
    h(
      "td",
      h(
        "div.cells",
        cells.map((cell) => h("span", cell)),
      ),
      column.note && h("p.remark", inPageWords(column.note)),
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
    const positive = directedClass(choices, chosen);
    const hasDirections = positive !== undefined && chosen.columns.some((column) => isOrdered(choices, column));
    const headings = ["Column", "Type", ...(hasDirections ? ["Direction"] : []), "Gaps", "First rows"];
    const rows = chosen.columns.map((column, at) => {
      const cells = chosen.preview.slice(0, CELLS_SHOWN).map((row) => shortened(String(row[at] ?? "") || "–", 48));
      return columnRow(column, cells, specialRole(column.name, selection), choices, hasDirections);
    });
    return h(
      "div.columns",
      hasDirections &&
        note(`A direction says that more of a number only raises, or only lowers, the chance of “${positive}”.`),
      scroller("Columns", table(headings, rows)),
      chosen.columns.length >= 1000 && note("Only the first 1,000 columns are listed. Any others are used too."),
    );
  },
);
