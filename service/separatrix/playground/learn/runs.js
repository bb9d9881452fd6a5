// From a setup to its request, and from a model to the run that the Learn view shows.

/** @import { Watch } from "../service/jobs.js" */
/** @import { Model, PointSet, Row, Run, Setup, TrainingRequest } from "../types.js" */
import { asError } from "../core/tasks.js";
import { suiting } from "../service/fields.js";
import { train } from "../service/jobs.js";
import { storedRequest } from "../service/requests.js";
import { schemaOf } from "../ui/options-form.js";
import { hasTwoNumbers, loadAxes } from "./axes.js";
import { frameOf } from "./geometry.js";
import { loadRows } from "./rows.js";
import { optionsOf, serviceDefaults } from "./rule.js";

/** @typedef {Omit<Run, "label" | "trace">} Trained */

export const MOST_EDITABLE = 500;

/**
 * @param {Setup} setup
 * @returns {TrainingRequest}
 */
function requestOf(setup) {
  const { data, algorithm } = setup;
  const options = optionsOf(setup);
  if (!data.points) return { fields: { algorithm, options, ...suiting(algorithm, data.fields) } };
  const { points, names, classes, positive } = data;
  const dataset = { x: points.map(({ x }) => x), y: points.map(({ label }) => label), feature_names: names };
  // The classes are declared, so that one of them may have no points.
  const fields = { algorithm, options, dataset, classes, ...suiting(algorithm, data.fields ?? {}) };
  return { fields: classes.length === 2 ? { ...fields, positive_label: positive } : fields };
}

/**
 * Trains a draft. If the service cannot do so exactly, it trains in float64, and the setup that it returns says why.
 * @param {Setup} wanted
 * @param {Watch} watch
 */
export async function trainDraft(wanted, watch) {
  const trained = async (/** @type {Setup} */ setup) => ({
    setup,
    model: await train(requestOf(setup), null, { ...watch, isDraft: true }),
  });
  const { whyInexact: _, ...setup } = wanted;
  try {
    return await trained(setup);
  } catch (error) {
    // Each refusal of an exact run offers float64 as a remedy, after a sentence that gives the cause.
    const { message } = asError(error);
    if (optionsOf(setup).arithmetic !== "exact" || !message.includes('"float64"')) throw error;
    const [cause] = message.replace(/^options: (Value error, )?/, "").split(/(?<=\.) /);
    return trained({ ...setup, whyInexact: cause[0].toUpperCase() + cause.slice(1) });
  }
}

/**
 * @param {Model} model
 * @param {AbortSignal} signal
 */
async function placedRows(model, signal) {
  const [{ rows, total }, axes] = await Promise.all([loadRows(model, signal), loadAxes(model, null, signal)]);
  return { rows: rows.map((row) => ({ ...row, at: axes?.place(row.x) })), total, axes };
}

/**
 * Loads what the view needs of a model whose setup is known.
 * @param {Model} model
 * @param {Setup} setup
 * @param {AbortSignal} signal
 * @returns {Promise<Trained>}
 */
export async function trainedFrom(model, setup, signal) {
  const { data } = setup;
  const request = requestOf(setup);
  if (!data.points) return { model, setup, request, ...(await placedRows(model, signal)) };
  const axes = await loadAxes(model, data.names, signal);
  const rows = data.points.map(({ x, label }, index) => ({ index, label, at: x, x: axes?.encode?.(x) ?? x }));
  return { model, setup, request, rows, total: rows.length, axes };
}

/**
 * @param {Model} model
 * @param {Row[]} rows
 * @returns {PointSet}
 */
function pointSetOf({ columns, classes, hyperplanes }, rows) {
  const points = rows.map(({ x, at, label }) => ({ x: at ?? x, label }));
  const names = columns.map(({ name }) => name);
  return {
    sample: null,
    names,
    classes,
    positive: hyperplanes[0].label,
    points,
    frame: frameOf(points.map(({ x }) => x)),
  };
}

/**
 * Loads a stored model, and works out a setup that gives it again.
 * @param {Model} model
 * @param {AbortSignal} signal
 * @returns {Promise<Trained>}
 */
export async function trainedEarlier(model, signal) {
  const [request, placed] = await Promise.all([storedRequest(model, signal), placedRows(model, signal)]);
  const { rows, total, axes } = placed;
  const { algorithm = "auto", options = {}, ...fields } = request.fields;
  const { threshold, cross_validate, weight_column, group_column, time_column } = fields;
  const isWhole = total <= MOST_EDITABLE && !model.learned && rows.every(({ index }, at) => index === at);
  const isEditable = isWhole && axes && hasTwoNumbers(model) && !weight_column && !group_column && !time_column;
  const data = isEditable
    ? { ...pointSetOf(model, rows), fields: { threshold, cross_validate, time_column } }
    : { points: null, fields };
  const rule = model.request ? { algorithm, options, resolved: [] } : ruleOf(model);
  const implied = Object.entries(serviceDefaults({ data, ...rule })).filter(([name]) => !(name in rule.options));
  const setup = {
    data,
    algorithm: rule.algorithm,
    options: { ...Object.fromEntries(implied), ...rule.options },
    resolved: [...rule.resolved, ...implied.map(([name]) => name)],
    isRecovered: true,
  };
  return { model, setup, request, ...placed };
}

/**
 * Works out the algorithm and options of a model that was stored without its request.
 * @param {Model} model
 */
function ruleOf({ algorithm, options, selection }) {
  if (selection) return { algorithm: "auto", options: {}, resolved: [] };
  const { properties = {} } = schemaOf(algorithm);
  const chosen = Object.entries(options).filter(([name, value]) => value !== properties[name]?.default);
  const resolved = chosen
    .map(([name]) => name)
    .filter((name) => properties[name]?.default == null || name === "kernel");
  return { algorithm, options: Object.fromEntries(chosen), resolved };
}

/**
 * Returns the options without those that were worked out from the present data, which would not suit other data.
 * @param {Setup} setup
 */
export function withoutResolved({ options, resolved }) {
  const kept = Object.fromEntries(Object.entries(options).filter(([name]) => !resolved.includes(name)));
  if (resolved.includes("kernel")) {
    const { gamma: _gamma, ...kernel } = options.kernel;
    kept.kernel = kernel;
  }
  return kept;
}
