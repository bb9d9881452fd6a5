// The model on show: it loads what the panels need, and keeps them and the address on the same step.

import { loadAxes } from "./axes.js";
import { whenStale } from "./canvas.js";
import { drawCurve, loadCurve } from "./curve.js";
import { $, fill, note, option, showError } from "./dom.js";
import { showHint, showLegend } from "./legend.js";
import { showLibrary } from "./library.js";
import { Player } from "./player.js";
import { drawPlot, frameOf } from "./plot.js";
import { showConfusion, showOutcome, showVerdict, showWeights } from "./results.js";
import { loadRows } from "./rows.js";
import { Trace } from "./trace.js";
import { showTrial } from "./trial.js";
import { showUpdate } from "./update.js";

const MOST_EDITABLE = 500;

export let view = null;
let opening = null;
let addressing;

const player = new Player(async (position, isJump) => {
  const shown = view;
  if (!shown) return;
  Object.assign(shown, await shown.trace.at(position, isJump));
  if (shown !== view) return;
  redraw();
  showUpdate(view);
  clearTimeout(addressing); // Browsers limit how often the address may change.
  addressing = setTimeout(() => view && history.replaceState(null, "", link()), 150);
});

export function link() {
  if (!view) return location.href;
  const { model, label, step } = view;
  return new URL(`#${new URLSearchParams({ model: model.id, ...(model.hyperplanes.length > 1 && { label }), step: step.step })}`, location).href;
}

export function redraw() {
  if (!view) return;
  view.page = drawPlot($("#plot"), view);
  drawCurve($("#curve"), view.curve, view.step);
  showHint(view);
}

/** `kept` carries the frame, brush and cursor across an edit. */
export async function open(model, { label: wanted, step = Infinity, kept = {} } = {}) {
  opening?.abort();
  clearTimeout(addressing);
  const { signal } = (opening = new AbortController());
  const labels = model.hyperplanes.map((plane) => plane.label);
  const label = labels.find((each) => String(each) === wanted) ?? labels[0];
  const into = (selector) => (error) => signal.aborted || fill(selector, note(error.message));
  if (!model.dataset_id) {
    view = null;
    describe(model, label);
    for (const canvas of ["#plot", "#curve"]) $(canvas).width = 0;
    for (const panel of ["#update", "#verdict", "#confusion"]) fill(panel, note("An imported model has no training rows."));
    for (const panel of ["#legend", "#hint", "#curve-note"]) fill(panel);
    return player.reset(0, 0);
  }
  const trace = new Trace(model, label, signal);
  const [{ rows, total }, axes] = await Promise.all([loadRows(model, signal), loadAxes(model, signal), trace.load(0, 20)]);
  const position = Math.max(0, Math.min(step, trace.total));
  const isPlain = model.features.length === 2 && model.columns.every(({ name, type }, j) => type === "number" && name === model.features[j]);
  const editable = isPlain && total <= MOST_EDITABLE;
  const start = { brush: label, frame: axes && frameOf(rows.map((row) => axes.place(row.x))), ...kept, ...(await trace.at(position, true)) };
  signal.throwIfAborted();
  const shown = (view = { model, label, trace, rows, total, axes, editable, witness: [], ...start });
  const add = (name) => (value) => {
    shown[name] = value;
    redraw();
  };
  describe(model, label);
  showLegend(view);
  for (const panel of ["#verdict", "#confusion", "#curve-note"]) fill(panel, note("Working…"));
  await player.reset(trace.total, position);
  showVerdict(model, label, signal).then(add("witness"), into("#verdict"));
  showConfusion(model, signal).catch(into("#confusion"));
  loadCurve(model, trace).then((curve) => {
    fill("#curve-note", `${curve.title} The dashed line is this step.`);
    add("curve")(curve);
  }, into("#curve-note"));
}

function describe(model, label) {
  $("#title").textContent = model.name ? `${model.name} (${model.algorithm})` : model.algorithm;
  $("#plane-field").hidden = model.hyperplanes.length === 1;
  fill("#plane", model.hyperplanes.map((plane) => option(String(plane.label))));
  $("#plane").value = String(label);
  $("#plane").onchange = () => open(model, { label: $("#plane").value }).catch(showError);
  showOutcome(model);
  showWeights(model, label);
  showTrial(model);
  showLibrary(model.id).catch(showError);
}

whenStale($("#plot"), redraw);
