// Two rules side by side on the same points, with the options that they share.

/** @import { Run, Step } from "../types.js" */
import { h } from "../core/dom.js";
import { count, counted, number, percent, vector } from "../core/format.js";
import { memo } from "../core/memo.js";
import { resource } from "../core/resource.js";
import { discard } from "../service/jobs.js";
import { state, update } from "../state.js";
import { circle, mark, picture } from "../ui/chart.js";
import { awaited, card, field, note, select } from "../ui/widgets.js";
import { ending, inexactNote } from "./outcome.js";
import { trainDraft, trainedFrom, withoutResolved } from "./runs.js";
import { sceneMaker } from "./scene.js";
import { tidied } from "./scores.js";
import { Trace, withStart } from "./trace.js";

/** @typedef {{ run: Run, steps: Step[], end: Step }} Side */

const { learn } = state;
const MOST_STEPS = 500;
const SIZE = { width: 400, height: 280 };
const scenes = [sceneMaker(), sceneMaker()];
const momentOf = scenes.map(() => memo((/** @type {Step} */ step) => ({ before: step, step })));

/**
 * @param {Run} run
 * @param {AbortSignal} signal
 * @returns {Promise<Side>}
 */
async function sideOf(run, signal) {
  const steps = tidied(...withStart(await run.trace.read("/trace", { limit: MOST_STEPS }, signal)));
  await run.trace.load(0, 1, signal);
  return { run, steps, end: (await run.trace.at(run.trace.total, true, signal)).step };
}

// The second model is deleted as soon as it has been read.
const sidesOf = resource(async (signal, /** @type {Run} */ run, /** @type {string} */ algorithm) => {
  const wanted = { ...run.setup, algorithm, options: withoutResolved(run.setup) };
  const { model, setup } = await trainDraft(wanted, { signal, report() {} });
  try {
    const other = {
      ...(await trainedFrom(model, setup, signal)),
      label: run.label,
      trace: new Trace(model, run.label),
    };
    return await Promise.all([sideOf(run, signal), sideOf(other, signal)]);
  } finally {
    discard(model.id);
  }
}, 100);

/**
 * @param {Side} side
 * @param {number} at Its place on the page.
 * @param {number} position
 */
function panel({ run, steps, end }, at, position) {
  const { model, setup, trace } = run;
  const step = steps[position] ?? end;
  const scene = scenes[at](SIZE, setup.data, run, momentOf[at](step));
  if (!scene) return null;
  const { plot, dots, ringed, boundary } = scene;
  const marks = dots.map(({ label, pixel }) => mark(model.classes.indexOf(label), pixel, dots.length > 20 ? 3.5 : 6));
  const rings = step.step < trace.total && ringed.map((pixel) => circle("ring", pixel, 10));
  const { updates, epochs, accuracy } = model.training;
  return h(
    "div.side",
    h("h3", `${setup.algorithm}: step ${count(step.step)} of ${count(trace.total)}`),
    picture(SIZE, `The boundary of ${setup.algorithm}`, plot.axes, plot.clipped(boundary, marks, rings)),
    h("div.sums", step.weights && `w = ${vector(step.weights)}, `, `b = ${number(step.bias)}`),
    h("p", ending(run)),
    note(`${counted(updates, "update")} in ${counted(epochs, "epoch")}, and ${percent(accuracy)} of the points right.`),
    inexactNote(run),
  );
}

/** @param {Side[]} sides */
function both(sides) {
  // The slider's last place shows the end of both runs, however long they are.
  const last = Math.max(...sides.map(({ run, steps }) => Math.min(run.trace.total, steps.length)));
  const position = learn.versusStep < last ? learn.versusStep : Infinity;
  const slider = h("input", {
    type: "range",
    min: 0,
    max: last,
    value: Math.min(position, last),
    oninput({ currentTarget: { valueAsNumber } }) {
      update(learn, { versusStep: valueAsNumber < last ? valueAsNumber : Infinity });
    },
  });
  const panels = sides.map((side, at) => panel(side, at, position));
  return [h("div.inline", field("Move both", slider)), h("div.sides", panels)];
}

/** @param {Run | null} run */
export function comparisonCard(run) {
  const choices = [["", "nothing"], ...state.algorithms.map(({ name }) => name)];
  const choose = (/** @type {string} */ versus) => update(learn, { versus, versusStep: Infinity });
  return card(
    "comparison",
    "Two rules side by side",
    h("div.inline", field("Compare with", select(choices, learn.versus, choose))),
    run && learn.versus && awaited(sidesOf(run, learn.versus), both),
  );
}
