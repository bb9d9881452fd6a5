// The table in which an exercise's points are typed or pasted.

/** @import { LearnState } from "../types.js" */
import { h } from "../core/dom.js";
import { asError } from "../core/tasks.js";
import { state, update } from "../state.js";
import { button, dialog, note, problem, scroller, table } from "../ui/widgets.js";
import { chooseSample } from "./actions.js";
import { pointsIn, tableIn } from "./typed-points.js";

/** @typedef {NonNullable<LearnState["typed"]>} Typed */

const { learn } = state;
const EMPTY_ROW = ["", "", ""];

export function openPointTable() {
  const { data } = learn.setup;
  const cells = data.points?.map(({ x, label }) => [...x, label].map(String)) ?? [];
  update(learn, { typed: { names: data.points ? data.names : ["x1", "x2"], cells } });
}

/**
 * Does something with the table. If that fails, the event has no effect and the table shows why.
 * @param {Typed} typed
 * @param {Event} event
 * @param {() => void} action
 */
function checked(typed, event, action) {
  try {
    action();
  } catch (error) {
    event.preventDefault();
    update(learn, { typed: { ...typed, error: asError(error).message } });
  }
}

/** @param {Typed} typed */
function grid(typed) {
  const { names, cells } = typed;
  const headings = [...names, "Class"];
  const shown = cells.at(-1)?.join("") === "" ? cells : [...cells, EMPTY_ROW];

  /** @param {ClipboardEvent} event */
  function onpaste(event) {
    const text = event.clipboardData?.getData("text").trim() ?? "";
    if (!/[\r\n\t]/.test(text)) return;
    event.preventDefault();
    checked(typed, event, () => update(learn, { typed: tableIn(text, names) }));
  }
  const rows = shown.map((row, index) => {
    const inputs = row.map((value, column) =>
      h("input", {
        value,
        autocomplete: "off",
        autofocus: index === 0 && column === 0,
        "aria-label": `Row ${index}, ${headings[column]}`,
        onpaste,
        oninput({ currentTarget }) {
          update(learn, { typed: { names, cells: shown.with(index, row.with(column, currentTarget.value)) } });
        },
      }),
    );
    return h(
      "tr",
      h("th", { scope: "row" }, index),
      inputs.map((input) => h("td", input)),
    );
  });
  return scroller("Points", table(["Row", ...headings], rows));
}

export function pointTable() {
  const { typed } = learn;
  if (!typed) return null;
  const use = (/** @type {Event} */ event) =>
    checked(typed, event, () => chooseSample(pointsIn(typed, learn.setup.data)));
  return dialog(
    "point-table",
    "Type or paste points",
    () => update(learn, { typed: null }),
    note("Rows are visited in this order. Pasted lines, such as 3, 3, +1, replace the table. Empty a row to drop it."),
    grid(typed),
    typed.error && problem(typed.error),
    h(
      "div.row",
      h("button.primary", { onclick: use }, "Use these points"),
      button("Empty the table", () => update(learn, { typed: { names: typed.names, cells: [] } })),
      h("button", "Cancel"),
    ),
  );
}
