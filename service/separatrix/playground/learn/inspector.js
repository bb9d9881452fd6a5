// The strip under the plot: the chosen point with its distance to the line, or else how to use and read the plot.

/** @import { Chart } from "../ui/chart.js" */
/** @import { Moment, PointSet, Run } from "../types.js" */
import { h } from "../core/dom.js";
import { count, number, percent, vector } from "../core/format.js";
import { state } from "../state.js";
import { button } from "../ui/widgets.js";
import { movePoint, removePoint } from "./editor.js";
import { dot } from "./geometry.js";
import { isJoint, scorer, signOf } from "./scores.js";
import { proofOf } from "./verdict.js";

const { learn } = state;

const EDITING_KEYS =
  "Arrows move the cross. Enter adds or picks a point, and N picks the next. Shift+arrows move it. Delete removes it.";
const READING_KEYS = "N and P go through the rows.";

/**
 * Returns a row's score at this step, the length of w, and the nearest place on a straight boundary.
 * @param {number} index
 */
export function measured(index) {
  const { run, moment } = learn;
  const row = run?.rows.find((each) => each.index === index);
  const score = run && moment && row && scorer(run, moment.step)?.(row.x);
  if (!run || !row || score == null) return null;
  const weights = run.axes?.encode ? null : moment?.step.weights;
  const length = weights ? Math.sqrt(dot(weights, weights)) : null;
  const foot =
    run.axes && weights && length ? row.x.map((value, j) => value - (score * weights[j]) / length ** 2) : null;
  return { score, length, foot, margin: signOf(run, row) * score };
}

/** @param {number} index */
function distanceText(index) {
  const found = measured(index);
  if (!found) return "";
  const { score, length, margin } = found;
  const side = margin > 0 ? "on its own side" : margin < 0 ? "on the wrong side" : "a mistake";
  const start = `g(x) = ${number(score)}${learn.run && isJoint(learn.run.model) ? "" : `, ${side}`}.`;
  if (length === null) return `${start} The boundary is not straight, so it has no simple distance.`;
  if (!length) return `${start} While w = 0 there is no line.`;
  const sum = `${number(Math.abs(score))} / ${number(length)} = ${number(Math.abs(score) / length)}`;
  const units = learn.run?.model.scaling ? ", with w in the original units" : "";
  return `${start} Distance to the ${learn.run?.axes ? "line" : "hyperplane"}${units}: |g(x)| / ‖w‖ = ${sum}`;
}

/**
 * @param {PointSet} data
 * @param {number} index
 * @param {Chart} plot
 */
function pointControls({ points, names }, index, plot) {
  const { x } = points[index];
  const inputs = x.map((value, axis) =>
    h("input", {
      key: `${index} ${axis}`,
      type: "number",
      step: "any",
      value,
      "aria-label": `${names[axis]} of row ${index}`,
      onchange({ currentTarget: { valueAsNumber } }) {
        if (Number.isFinite(valueAsNumber)) movePoint(index, x.with(axis, valueAsNumber), plot);
      },
    }),
  );
  return h(
    "div.row",
    inputs,
    button("Remove point", () => removePoint(index)),
  );
}

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function plotKey(run, { step }) {
  const { model, axes, rows, total } = run;
  const isPartial = rows.length < total;
  const isStraight = step.weights && axes && !axes.encode;
  const parts = [
    !axes && "Each row is placed by its score.",
    isPartial && `${count(rows.length)} of ${count(total)} rows are drawn.`,
    isPartial && !step.weights && "That is too few to work out a kernel's scores.",
    model.classes.length > 2 && "The line is where one class scores 0; the highest score of all wins.",
    model.threshold !== undefined &&
      `This is where the probability is 50%; labels change at ${percent(model.threshold)}.`,
    (step.x || (step.step > 0 && model.algorithm === "batch_perceptron")) && "Ring: what caused this update.",
    step.step > 0 && isStraight && "Dashed: the line before.",
    step.kept && isStraight && "Dotted: the line that is kept.",
    model.algorithm === "dual_perceptron" && !isPartial && "Size: α.",
    proofOf(run).value?.witness && "Boxes: rows that no line separates.",
  ];
  return parts.filter(Boolean).join(" ");
}

/** @param {Chart | undefined} plot */
export function inspector(plot) {
  const { setup, run, moment, selected, cursor, tool } = learn;
  const { data } = setup;
  const row = selected === null ? null : (data.points?.[selected] ?? run?.rows.find(({ index }) => index === selected));
  const keys = h("p.note.keys", { id: "keys" }, data.points ? EDITING_KEYS : READING_KEYS);
  const live = { role: "status", "aria-live": learn.isPlaying ? "off" : "polite" };

  if (selected !== null && row) {
    const name = h("strong", `Row ${selected}`);
    const text = h("p.reading", live, name, ` (class ${row.label}): `, distanceText(selected));
    return h("div.inspector.picked", text, data.points && plot && pointControls(data, selected, plot), keys);
  }
  const editing =
    tool === "erase" ? "Click a point to remove it." : "Click to add a point. Drag one, or click it for its distance.";
  return h(
    "div.inspector",
    h("p.unseen", live, cursor && `The cross is at ${vector(cursor)}.`),
    h(
      "p.note.hint",
      data.points ? editing : "Click a row for its distance.",
      " ",
      h("span.key", run && moment && plotKey(run, moment)),
    ),
    keys,
  );
}
