// Where the rows and the boundary go at one step. A model without two axes of its own has its score as one of them.

/** @import { Chart } from "../ui/chart.js" */
/** @import { Label, Moment, Row, Run, Setup, Size } from "../types.js" */
import { h } from "../core/dom.js";
import { memo } from "../core/memo.js";
import { chart, classColour, line } from "../ui/chart.js";
import { curved, halfPlane, normal, shade, straight } from "./boundary.js";
import { directionFinder, dot, frameOf, rangeOf } from "./geometry.js";
import { inTrainingUnits, linearScore, scorer, standardised } from "./scores.js";

/**
 * @typedef {{ index: number, label: Label, pixel: number[] }} Dot
 * @typedef {ReturnType<ReturnType<typeof sceneMaker>>} Scene
 */

const finderOf = memo((/** @type {Run} */ { model, rows }) =>
  directionFinder(rows.map((row) => standardised(model, row.x))),
);

/**
 * @param {Run} run
 * @param {Moment} moment
 * @returns {(row: Pick<Row, "x" | "index">) => number[]}
 */
function projection(run, { step }) {
  const { model } = run;
  const g = scorer(run, step) ?? (() => 0);
  if (model.features.length === 1) return (row) => [g(row.x), row.index];
  const direction = finderOf(run)(inTrainingUnits(model, step).weights ?? model.features.map(() => 0));
  return (row) => [g(row.x), dot(standardised(model, row.x), direction)];
}

/**
 * @param {Size} size
 * @param {number[][]} frame
 * @param {string[]} titles
 */
function flatChart(size, frame, titles) {
  const ratio = (frame[0][1] - frame[0][0]) / (frame[1][1] - frame[1][0]);
  return chart(size, frame, { titles, sameScale: ratio < 4 && ratio > 1 / 4 });
}

/**
 * @param {Chart} plot
 * @param {number[]} at
 */
export function isInView({ box, toPixel }, at) {
  const [x, y] = toPixel(at);
  return x > box.left - 1 && x < box.right + 1 && y > box.top - 1 && y < box.bottom + 1;
}

/**
 * Returns the chart, the place of each row, and a way to place a row that is not among them.
 * @param {Size} size
 * @param {Setup["data"]} data
 * @param {Run | null} run
 * @param {Moment | null} moment
 */
function layout(size, data, run, moment) {
  if (data.points) {
    const places = data.points.map(({ x }) => x);
    const framed = flatChart(size, data.frame, data.names);
    const isAllInView = places.every((at) => isInView(framed, at));
    return { plot: isAllInView ? framed : flatChart(size, frameOf(places), data.names), places, place: null };
  }
  if (!run || !moment) return null;
  const { axes, rows, model } = run;
  /** @type {ReturnType<typeof projection>} */
  const place = axes ? (row) => axes.place(row.x) : projection(run, moment);
  const places = rows.map(place);
  if (axes) return { plot: flatChart(size, frameOf(places), axes.titles), places, place };
  const frame = [rangeOf([0, ...places.map(([x]) => x)], 0.06), frameOf(places)[1]];
  const titles = ["Score g(x)", model.features.length > 1 ? "Main remaining direction" : "Row"];
  return { plot: chart(size, frame, { titles }), places, place };
}

/**
 * @param {Chart} plot
 * @param {Run} run
 * @param {Moment} moment
 */
function boundaries(plot, run, { before, step }) {
  const { model, label, axes, trace } = run;
  const g = scorer(run, step);
  if (!g) return null;
  const fill = classColour(model.classes.indexOf(label));
  const encode = axes?.encode;
  if (encode) return curved(plot, (at) => g(encode(at)), fill);
  if (axes && !step.weights) return curved(plot, g, fill);

  const { inside, crossings } = halfPlane(plot, axes ? g : ([score]) => score);
  const own = [shade([inside], fill), line("boundary", crossings)];
  if (!axes || !step.weights) return own;
  const final = model.hyperplanes.find((plane) => plane.label === label);
  const kept = step.kept && (step.step === trace.total ? final : step.kept);
  const others = /** @type {const} */ ([
    [step.step > 0 && before, "earlier"],
    [kept, "kept"],
  ]);
  return [
    own,
    others.map(
      ([other, look]) => other && straight(plot, (at) => linearScore(other.weights ?? [], other.bias, at), look),
    ),
    normal(plot, crossings, step.weights),
  ];
}

/** Returns a function that lays out one plot, and keeps its last scene. */
export const sceneMaker = () =>
  memo(
    /**
     * @param {Size} size
     * @param {Setup["data"]} data
     * @param {Run | null} run
     * @param {Moment | null} moment
     */
    (size, data, run, moment) => {
      const laid = layout(size, data, run, moment);
      if (!laid) return null;
      const { plot, places, place } = laid;
      const rows = data.points?.map(({ label }, index) => ({ label, index })) ?? run?.rows ?? [];
      /** @type {Dot[]} */
      const dots = rows.map(({ index, label }, at) => ({ index, label, pixel: plot.toPixel(places[at]) }));

      // Only the rules that answer to mistakes have rows that cause a step. A solver uses them all.
      const step = moment?.step;
      const causes = new Set(step?.x || run?.model.algorithm === "batch_perceptron" ? step?.rows : []);
      const ringed =
        step?.x && place
          ? [plot.toPixel(place({ x: step.x, index: step.rows[0] }))]
          : dots.filter(({ index }) => causes.has(index)).map(({ pixel }) => pixel);
      return { plot, dots, ringed, boundary: h("g.boundaries", run && moment && boundaries(plot, run, moment)) };
    },
  );
