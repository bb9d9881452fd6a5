// The learning curve, and where the present step is on it. A long run is sampled.

/** @import { Moment, Run, TracePage } from "../types.js" */
import { h } from "../core/dom.js";
import { largest, number, withoutResidue } from "../core/format.js";
import { memo } from "../core/memo.js";
import { resource } from "../core/resource.js";
import { chart, circle, line, picture } from "../ui/chart.js";
import { awaited, card, note } from "../ui/widgets.js";

/** @typedef {{ axis: "epoch" | "step", title: string, points: number[][] }} Curve */

const BY_MISTAKES = ["perceptron", "dual_perceptron", "pocket", "averaged_perceptron", "relaxation"];
const MOST_EPOCHS = 2000;
const EPOCHS_IN_A_MEAN = 50;
const SAMPLES = 30;
const SIZE = { width: 340, height: 130 };

/**
 * Reads one place at a time, which leaves the browser's other connections to the player.
 * @param {number} total
 * @param {(offset: number) => Promise<number[]>} read
 */
async function sample(total, read) {
  const points = [];
  for (let at = 0; at < SAMPLES; at++) points.push(await read(Math.round((at * (total - 1)) / (SAMPLES - 1))));
  return points;
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal
 * @returns {Promise<Curve>}
 */
async function updatesByEpoch({ trace }, signal) {
  /** @type {(offset: number, limit: number) => Promise<{ total: number, epochs: Record<string, number>[] }>} */
  const read = (offset, limit) => trace.read("/trace/epochs", { offset, limit }, signal);
  const { epochs, total } = await read(0, MOST_EPOCHS);
  if (total === epochs.length) {
    return {
      axis: "epoch",
      title: "Updates in each epoch",
      points: epochs.map(({ epoch, updates }) => [epoch, updates]),
    };
  }
  const points = await sample(total, async (offset) => {
    const page = await read(Math.min(offset, total - EPOCHS_IN_A_MEAN), EPOCHS_IN_A_MEAN);
    return [offset + 1, page.epochs.reduce((sum, { updates }) => sum + updates, 0) / EPOCHS_IN_A_MEAN];
  });
  return { axis: "epoch", title: `Updates in each epoch, as means of ${EPOCHS_IN_A_MEAN} epochs`, points };
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal
 * @returns {Promise<Curve>}
 */
async function lossByStep({ trace, total: rows }, signal) {
  /** @type {(offset: number, limit: number) => Promise<number[][]>} */
  async function read(offset, limit) {
    /** @type {TracePage} */
    const page = await trace.read("/trace", { offset, limit, metrics: true }, signal);
    return page.steps.map(({ step, loss = 0 }) => [step, withoutResidue(loss, 1)]);
  }
  const most = rows <= 500 ? 1000 : SAMPLES;
  const all = trace.total <= most ? await read(0, most) : [];
  if (all.length === trace.total) return { axis: "step", title: "Training loss after each step", points: all };
  const points = await sample(trace.total, async (offset) => (await read(offset, 1))[0]);
  return { axis: "step", title: "Training loss, at evenly spaced steps", points };
}

const curveOf = resource(
  (signal, /** @type {Run} */ run) =>
    (BY_MISTAKES.includes(run.model.algorithm) ? updatesByEpoch : lossByStep)(run, signal),
  100,
);

const drawn = memo((/** @type {Curve} */ { axis, points }) => {
  const last = points.at(-1)?.[0] ?? 1;
  const highest = largest(points.map(([, height]) => height));
  const frame = [
    [0, 1.03 * last],
    [0, 1.1 * highest || 1],
  ];
  const plot = chart(SIZE, frame, { titles: [axis], wholeX: true });
  const pixels = points.map(plot.toPixel);
  const dots = pixels.length <= SAMPLES && pixels.map((pixel) => circle("dot", pixel, 3));
  return { plot, series: h("g", line(points.length > 200 ? "series.dense" : "series", pixels), dots) };
});

/**
 * @param {Run} run
 * @param {Moment} moment
 */
export function curveCard(run, { step }) {
  const content = awaited(curveOf(run), (curve) => {
    const { plot, series } = drawn(curve);
    const [here] = plot.toPixel([step[curve.axis], 0]);
    const description = `${curve.title}. It ends at ${number(curve.points.at(-1)?.[1] ?? 0)}.`;
    const now = h("path.now", { d: `M${here} ${plot.box.top}V${plot.box.bottom}` });
    return [picture(SIZE, description, plot.axes, series, now), note(`${curve.title}. The dashed line is this step.`)];
  });
  return card("curve", "Learning curve", content);
}
