// What the user can do to the data and options of the Learn view. Every change drops the old run and trains anew.

/** @import { Fields, Fit, Model, Point, PointSet, Setup, Summary } from "../types.js" */
/** @import { Trained } from "./runs.js" */
import { begin, CANCELLED, sleep, stop } from "../core/tasks.js";
import { call, modelPath } from "../service/api.js";
import { follow } from "../service/jobs.js";
import { state, update } from "../state.js";
import { withOption } from "../ui/options-form.js";
import { discardDraft, keepDraft } from "./drafts.js";
import { refitted } from "./geometry.js";
import { optionsOf } from "./rule.js";
import { trainDraft, trainedEarlier, trainedFrom, withoutResolved } from "./runs.js";
import { FIRST_SETUP } from "./samples.js";
import { Trace } from "./trace.js";

/** @typedef {{ label?: string | null, step?: number }} Place */

const { learn } = state;
const MOST_UNDONE = 200;
const NO_RUN = { run: null, moment: null, position: 0, isPlaying: false };

/** @param {Fit} fit */
const report = (fit) => update(learn, { fit });

/**
 * @param {Trained} trained
 * @param {Place} place
 * @param {AbortSignal} signal
 */
async function show(trained, { label: wanted, step = Infinity }, signal) {
  const labels = trained.model.hyperplanes.map(({ label }) => label);
  const label = labels.find((each) => String(each) === wanted) ?? labels[0];
  const trace = new Trace(trained.model, label);
  await trace.load(0, 20, signal);
  const position = Math.min(step, trace.total);
  const moment = await trace.at(position, true, signal);
  signal.throwIfAborted();
  const run = { ...trained, label, trace };
  update(learn, { setup: run.setup, fit: null, run, label: String(label), moment, position, isPlaying: false });
}

/**
 * @param {Setup} wanted
 * @param {{ delay?: number, keep?: (model: Model) => void }} how A model is a draft, unless there is a `keep`.
 */
function fit(wanted, { delay = 0, keep } = {}) {
  const { isRecovered: _, whyInexact: _why, ...setup } = wanted;
  return begin("learn", async (signal) => {
    const isEmpty = setup.data.points?.length === 0;
    update(learn, { ...NO_RUN, setup, fit: isEmpty ? null : { stage: "training" } });
    discardDraft();
    if (isEmpty) return;
    await sleep(delay, signal);
    const { model, setup: used } = await trainDraft(setup, { signal, report });
    update(learn, { draft: model.id });
    await show(await trainedFrom(model, used, signal), { label: learn.label }, signal);
    keep?.(model);
  });
}

export const trainAndKeep = () => fit(learn.setup, { keep: keepDraft });

export function cancel() {
  stop("learn", CANCELLED);
  update(learn, { fit: { stage: "cancelled" } });
  discardDraft();
}

const withPresentData = () => [...learn.undo.slice(1 - MOST_UNDONE), learn.setup.data];

/**
 * @param {Point[]} points
 * @param {{ selected?: number | null, frame?: number[][] }} changes
 */
export function setPoints(points, { selected = null, frame } = {}) {
  const { data } = learn.setup;
  if (!data.points) return;
  update(learn, { undo: withPresentData(), selected });
  const [before, after] = [data.points, points].map((each) => each.map(({ x }) => x));
  const changed = { ...data, sample: null, points, frame: frame ?? refitted(data.frame, before, after) };
  fit({ ...learn.setup, data: changed }, { delay: 60 });
}

/** @param {Setup["data"]} data */
function changeData(data) {
  update(learn, { selected: null, cursor: null });
  fit({ ...learn.setup, data, options: withoutResolved(learn.setup), resolved: [] });
}

/** @param {PointSet} sample */
export function chooseSample(sample) {
  update(learn, { undo: withPresentData(), tool: 1 });
  changeData(sample);
}

export function undo() {
  const data = learn.undo.at(-1);
  if (!data) return;
  update(learn, { undo: learn.undo.slice(0, -1), selected: null });
  const present = learn.setup.data;
  if (data.points && present.points && data.classes === present.classes) fit({ ...learn.setup, data });
  else changeData(data);
}

/**
 * The options that were set stay, for every algorithm that has them.
 * @param {string} algorithm
 * @param {Fields} options
 */
export function chooseAlgorithm(algorithm, options = {}) {
  fit({ ...learn.setup, algorithm, options: { ...withoutResolved(learn.setup), ...options }, resolved: [] });
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function setOption(name, value) {
  const { setup } = learn;
  const resolved = setup.resolved.filter((each) => each !== name);
  fit({ ...setup, options: withOption(setup.options, name, value), resolved });
}

/** @param {string} label */
export function chooseHyperplane(label) {
  const { run } = learn;
  if (run) begin("learn", (signal) => show(run, { label }, signal));
}

/**
 * @param {Summary} found
 * @param {Setup | null} setup What it was trained from, if this tab knows that.
 * @param {Place} place
 */
export function openInLearn(found, setup, place) {
  const { run } = learn;
  const isShown = run?.model.id === found.id && run.model.version === found.version;
  return begin("learn", async (signal) => {
    if (isShown) return show(run, place, signal);
    const unknown = {
      ...learn.setup,
      isRecovered: true,
      data: { points: null, fields: { dataset_id: found.dataset_id } },
    };
    update(learn, { undo: learn.run ? withPresentData() : learn.undo, selected: null, cursor: null, tool: 1 });
    update(learn, { ...NO_RUN, setup: setup ?? unknown, fit: { stage: "opening", id: found.id } });
    const model = await follow(found, { signal, report });
    const isKnown = setup && model.version === 1;
    await show(await (isKnown ? trainedFrom(model, setup, signal) : trainedEarlier(model, signal)), place, signal);
  });
}

/** Trains the setup, if nothing has been done with it yet. All visits share one model of the first setup. */
export function resumeLearning() {
  if (learn.run || learn.fit) return;
  if (JSON.stringify(learn.setup) !== JSON.stringify(FIRST_SETUP)) return void fit(learn.setup);

  /** @param {Model} model */
  function keep(model) {
    keepDraft();
    localStorage.setItem("welcome", model.id);
  }
  const id = localStorage.getItem("welcome");
  begin("learn", async (signal) => {
    report({ stage: "opening" });
    const model = id && (await call(modelPath(id), { signal }).catch(() => null));
    signal.throwIfAborted();
    const isCurrent = model?.version === 1 && model.options.arithmetic === optionsOf(FIRST_SETUP).arithmetic;
    if (isCurrent) await show(await trainedFrom(model, FIRST_SETUP, signal), {}, signal);
    else fit(FIRST_SETUP, { keep });
  });
}

/** @param {string} id A model that has been deleted. */
export function forgetInLearn(id) {
  if (id !== (learn.run?.model.id ?? learn.fit?.id)) return;
  stop("learn");
  update(learn, { ...NO_RUN, draft: null, fit: { stage: "failed", error: new Error("This model was deleted.") } });
}
