// What the user can do to the table and the model of the Your data view. A change to the table drops the old model.

/** @import { Choices, Column, Fields, Fit, Model, Result, Summary, TrainingRequest } from "../types.js" */
import { begin, CANCELLED, stop } from "../core/tasks.js";
import { call, modelPath } from "../service/api.js";
import { follow, isUnderWay, train } from "../service/jobs.js";
import { storedRequest } from "../service/requests.js";
import { state, update } from "../state.js";
import { choicesOf, NO_CHOICES, withReadingApart } from "./choices.js";

const { data } = state;
const NO_MODEL = { request: null, fit: null, result: null };
export const TERMS_AT_ONCE = 6;

/** @param {Fit} fit */
const report = (fit) => update(data, { fit });

/** @param {Model} model */
export const ownThreshold = (model) => model.threshold ?? 0.5;

/** @param {Result} result */
export const chosenThreshold = ({ model, threshold }) => threshold ?? ownThreshold(model);

/**
 * @param {Model} model
 * @param {Partial<Result>} start
 */
function show(model, start = {}) {
  const result = {
    model,
    threshold: null,
    goal: { kind: "recall", text: "" },
    isSaving: false,
    saveError: null,
    label: model.hyperplanes[0].label,
    termsShown: TERMS_AT_ONCE,
    cells: new Map(),
    fileToScore: null,
    fileToCheck: null,
    by: "",
    against: "",
    name: model.name ?? "",
    isNameTaken: false,
    dialect: "sqlite",
    table: "data",
    hasSqlReasons: false,
    ...start,
  };
  update(data, { result, fit: null, isEditing: false });
}

/**
 * A file of the same name is taken for a corrected one, and keeps the choices that were made.
 * @param {File} file
 */
export function chooseFile(file) {
  stop("data");
  const choices = file.name === data.source?.file?.name ? data.choices : NO_CHOICES;
  update(data, { ...NO_MODEL, source: { file }, choices, isEditing: true });
  update(state, { view: "data", notice: null });
  update(state.learn, { isPlaying: false });
}

export function startOver() {
  stop("data");
  update(data, { ...NO_MODEL, source: null, choices: NO_CHOICES });
}

/** @param {Partial<Choices>} changes */
export function choose(changes) {
  stop("data");
  update(data, { ...NO_MODEL, choices: { ...data.choices, ...changes } });
}

/** @param {Fields} fields */
export function trainTable(fields) {
  const { source, choices } = data;
  if (!source || isUnderWay(data.fit)) return;
  const request = source.file
    ? { fields, fileName: source.file.name, reading: choices.reading }
    : { fields: { ...fields, dataset_id: source.datasetId } };
  begin("data", async (signal) => {
    update(data, { request, result: null, fit: { stage: source.file ? "uploading" : "training" } });
    show(await train(request, source.file, { signal, report }));
  });
}

/**
 * Trains on a newer file as the model on show was trained. The new model is offered the old one's name.
 * @param {Model} earlier
 * @param {File} file
 */
export function trainAgain(earlier, file) {
  const choices = withReadingApart(data.choices);
  begin("data", async (signal) => {
    update(data, { ...NO_MODEL, source: { file }, choices, fit: { stage: "uploading" } });
    const model = await train({ fields: { like: earlier.id }, fileName: file.name }, file, { signal, report });
    update(data, { request: { fields: model.request ?? {}, fileName: file.name } });
    show(model, { name: earlier.name ?? "", against: earlier.id });
  });
}

/**
 * Gives the stored model a threshold, and so a new version.
 * @param {Result} result
 * @param {unknown} threshold A probability or a goal.
 */
export async function saveThreshold(result, threshold) {
  const slider = result.threshold;
  /** @type {Model} */
  const model = await call(modelPath(result.model.id), { method: "PATCH", fields: { threshold } });
  // The slider may have been moved meanwhile.
  update(result, { model, threshold: result.threshold === slider ? null : result.threshold });
  if (data.result !== result) return;
  // A goal is for the class that the page names, whether or not that was chosen.
  const positive = model.hyperplanes[0].label;
  const { request: earlier, choices } = data;
  const request = earlier && { ...earlier, fields: { ...earlier.fields, threshold, positive_label: positive } };
  update(data, { request, choices: { ...choices, positive, kept: { ...choices.kept, threshold } } });
}

export function cancel() {
  stop("data", CANCELLED);
  update(data, { fit: { stage: "cancelled" } });
}

/**
 * @param {Summary} found
 * @param {TrainingRequest | null} known What it was trained from, if this tab knows that.
 */
export function openInData(found, known) {
  const shown = data.result?.model;
  const isShown = shown?.id === found.id && shown.version === found.version;
  return begin("data", async (signal) => {
    if (isShown) return update(data, { fit: null });
    update(data, { source: null, request: known, result: null, fit: { stage: "opening", id: found.id } });
    const model = await follow(found, { signal, report });
    if (model.dataset_id) {
      const request = known ?? (await storedRequest(model, signal));
      /** @type {{ columns: Column[] }} */
      const { columns } = await call(`datasets/${model.dataset_id}`, { signal });
      const names = columns.map(({ name }) => name);
      const isResolved = model.selection && !model.request && !known;
      const automatic = isResolved && { algorithm: "auto", options: {} };
      const choices = choicesOf({ ...request.reading, ...request.fields, target: model.target, ...automatic }, names);
      update(data, { source: { file: null, datasetId: model.dataset_id }, request, choices });
    }
    show(model);
  });
}

/** @param {string} id A model that has been deleted. */
export function forgetInData(id) {
  if (id !== data.result?.model.id && id !== data.fit?.id) return;
  if (data.source?.file) choose({});
  else startOver();
}
