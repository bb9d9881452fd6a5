// The trace as a table: its first steps on the page, and a download for a handout.

/** @import { Moment, Run, Step, TracePage } from "../types.js" */
import { h } from "../core/dom.js";
import { count, list, number, vector } from "../core/format.js";
import { resource } from "../core/resource.js";
import { attempt } from "../core/tasks.js";
import { download } from "../core/transfer.js";
import { callForFile, modelPath } from "../service/api.js";
import { state, update } from "../state.js";
import { awaited, button, card, note, scroller, table } from "../ui/widgets.js";
import { stopAt } from "./player.js";
import { tidied } from "./scores.js";
import { withStart } from "./trace.js";

const STEPS_SHOWN = 20;
const STEPS_SAVED = 1000;
const FORMATS = [
  ["CSV", "csv", "csv"],
  ["Markdown", "markdown", "md"],
  ["LaTeX", "latex", "tex"],
];

/**
 * The table is in the same units as the sums.
 * @param {Run} run
 */
const queryOf = ({ model, label }) => ({ label, handout: true, space: model.scaling ? "training" : "user" });

const firstSteps = resource(async (signal, /** @type {Run} */ run) => {
  /** @type {TracePage} */
  const page = await run.trace.read("/trace", { ...queryOf(run), limit: STEPS_SHOWN }, signal);
  return tidied(...withStart(page));
}, 100);

/**
 * @param {Run} run
 * @param {string} format
 * @param {string} extension
 */
async function save(run, format, extension) {
  const { id, name, algorithm } = run.model;
  const query = { ...queryOf(run), format, limit: STEPS_SAVED };
  const { content, header } = await callForFile(modelPath(id, "/trace"), { query });
  download(content, `${name ?? algorithm}-trace.${extension}`);
  if (header("Link") && run.trace.total <= STEPS_SAVED) {
    update(state, { notice: "This trace is too wide for one table, so the file holds only its first steps." });
  }
}

/**
 * @param {Run} run
 * @param {Step[]} steps
 * @param {number} current
 */
function stepTable({ model }, steps, current) {
  const isDual = model.algorithm === "dual_perceptron";
  const rows = steps.map(({ step, epoch, rows: causes, margin, weights, alpha, bias }) => {
    const cells = [
      step ? count(epoch) : "",
      list(causes, 4),
      margin === undefined ? "" : number(margin),
      isDual ? (alpha ? vector(alpha) : "all 0") : vector(weights ?? []),
      number(bias),
    ];
    const go = button(step, () => stopAt(step), { "aria-label": `Go to step ${step}` });
    return h(
      "tr",
      { "aria-current": step === current && "step" },
      h("th", { scope: "row" }, go),
      cells.map((cell) => h("td", cell)),
    );
  });
  return scroller("The first steps", table(["Step", "Epoch", "Row", "y·g(x)", isDual ? "α" : "w", "b"], rows));
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function handoutCard(run, { step }) {
  const { total } = run.trace;
  const buttons = FORMATS.map(([name, format, extension]) =>
    button(`Download ${name}`, () => attempt(() => save(run, format, extension))),
  );
  const saved = total > STEPS_SAVED ? `the first ${count(STEPS_SAVED)}` : "them all";
  return card(
    "handout",
    "The trace, for a handout",
    awaited(firstSteps(run), (steps) => stepTable(run, steps, step.step)),
    total > STEPS_SHOWN && note(`These are the first of ${count(total)} steps. A download holds ${saved}.`),
    h("div.row", buttons),
  );
}
