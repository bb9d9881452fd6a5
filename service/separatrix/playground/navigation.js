// Starting the page, and going to a view or to the model that an address names.

/** @import { Saved, Summary, View } from "./types.js" */
import { asError, dropOpening } from "./core/tasks.js";
import { openInData } from "./data/actions.js";
import { openInLearn, resumeLearning } from "./learn/actions.js";
import { keepDraft } from "./learn/drafts.js";
import { pause } from "./learn/player.js";
import { call, modelPath, Refusal } from "./service/api.js";
import { state, update } from "./state.js";

export async function start() {
  update(state, { failure: null });
  try {
    update(state, { algorithms: await call("algorithms") });
  } catch (error) {
    update(state, { failure: asError(error) });
    return;
  }
  /** @type {Saved | null} */
  const saved = history.state;
  // An older entry of the history may name a draft that has been kept since.
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const draft = visit.type === "reload" ? saved?.learn.draft : null;
  if (saved?.learn.setup.data.points) update(state.learn, { setup: saved.learn.setup, draft });
  await openAddress(location.hash);
}

/** @param {View} view */
export function showView(view) {
  dropOpening();
  pause();
  update(state, { view });
  if (view === "learn") resumeLearning();
}

/** @param {string} hash */
export async function openAddress(hash) {
  const address = new URLSearchParams(hash.slice(1));
  const reference = address.get("model");
  const namedView = address.get("view") === "data" ? "data" : "learn";
  const versus = state.algorithms.find(({ name }) => name === address.get("versus"))?.name ?? "";
  if (namedView === "learn") update(state.learn, { versus, versusStep: Infinity });
  if (!reference) return showView(namedView);

  /** @type {Saved | null} */
  const saved = history.state;
  dropOpening();
  const opening = new AbortController();
  update(state, { opening, notice: null });
  /** @type {Summary} */
  let model;
  try {
    model = await call(modelPath(reference), { signal: opening.signal });
  } catch (error) {
    if (opening.signal.aborted) return;
    const isMissing = error instanceof Refusal && error.status === 404;
    const missing = `This server has no model “${reference}”. It may have been deleted.`;
    update(state, { notice: isMissing ? missing : asError(error).message });
    return showView(state.view ?? namedView);
  }
  if (opening.signal.aborted) return;

  const setup = saved?.learn.id === model.id && !saved.learn.setup.isRecovered ? saved.learn.setup : null;
  const isForLearn = Boolean(setup) || (model.status === "ready" && (address.has("step") || !model.cross_validation));
  const view = namedView === "learn" && isForLearn && model.dataset_id ? "learn" : "data";
  if (state.view) keepDraft(); // The Back button leads to it.
  pause();
  update(state, { view });
  if (view === "data") return openInData(model, saved?.data.id === model.id ? saved.data.request : null);
  const step = Number.parseInt(address.get("step") ?? "", 10);
  return openInLearn(model, setup, { label: address.get("label"), step: step >= 0 ? step : Infinity });
}
