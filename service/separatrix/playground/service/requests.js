// The request that trains a model: recovered from a stored one, and written as a shell command.

/** @import { Fields, Model, Recipe, TrainingRequest } from "../types.js" */
import { areSame } from "../core/memo.js";
import { call, formEntries, modelPath } from "./api.js";
import { apiKey } from "./key.js";

// A wider table is a matrix of numbers, whose types need not be listed.
const MOST_TYPES = 1000;

/**
 * @param {Model} model
 * @param {AbortSignal} signal
 * @returns {Promise<Recipe>}
 */
export async function recipeOf(model, signal) {
  return (await call(modelPath(model.id, "/snapshot"), { signal })).recipe;
}

/**
 * Returns the fields that give a fit the same rows, columns and classes as this stored model had.
 * @param {Model} model
 * @param {Recipe} recipe
 */
function storedData({ dataset_id, target, columns, classes, hyperplanes }, recipe) {
  const names = columns.map(({ name }) => name);
  const used = new Set(names);
  const layout = recipe.layout ?? names;
  const ignore = layout.filter((name) => !used.has(name) && name !== target && name !== recipe.weight_column);
  const inFileOrder = layout.filter((name) => used.has(name));
  const missingValues = recipe.encoding.conventions?.missing_values;

  /** @type {Fields} */
  const fields = { dataset_id, target, classes };
  if (classes.length === 2) fields.positive_label = hyperplanes[0].label;
  if (ignore.length) fields.ignore = ignore;
  if (!areSame(names, inFileOrder)) fields.columns = names;
  if (columns.length <= MOST_TYPES) {
    fields.types = Object.fromEntries(columns.map(({ name, type, kind }) => [name, kind ?? type]));
  }
  if (recipe.weight_column) fields.weight_column = recipe.weight_column;
  if (missingValues?.length) fields.missing_values = missingValues;
  return fields;
}

/**
 * Returns the request that gives a stored model again. If the model lacks its own, one is worked out from its snapshot.
 * @param {Model} model
 * @param {AbortSignal} signal
 * @returns {Promise<TrainingRequest>}
 */
export async function storedRequest(model, signal) {
  const { request, dataset_id, target, algorithm, options, threshold, time_column } = model;
  if (request) return { fields: { ...request, dataset_id, target } };
  const fields = { algorithm, options, ...storedData(model, await recipeOf(model, signal)) };
  if (threshold !== undefined) Object.assign(fields, { threshold });
  if (time_column) Object.assign(fields, { time_column });
  if (model.cross_validation) Object.assign(fields, { cross_validate: true });
  return { fields };
}

/**
 * Returns whether a column grouped the model's folds, and its name was not stored.
 * @param {Model} model
 */
export function hasLostGroups({ request, cross_validation: validation, warnings }) {
  return !request && Boolean(validation?.groups) && !warnings.some(({ code }) => code === "grouped_folds");
}

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * Every value is quoted, so none can become a command. The key is named, and never written out.
 * @param {TrainingRequest} request
 */
export function asCurl({ fields, fileName, reading }) {
  const parts = [`curl ${quoted(new URL("models", location.href).href)}`];
  if (apiKey()) parts.push('-H "Authorization: Bearer $SEPARATRIX_API_KEY"');
  if (fileName) {
    parts.push(`-F ${quoted(`file=@"${fileName.replace(/["\\]/g, "\\$&")}"`)}`);
    for (const [name, text] of formEntries({ ...fields, ...reading })) {
      parts.push(`--form-string ${quoted(`${name}=${text}`)}`);
    }
  } else {
    parts.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(fields))}`);
  }
  return parts.join(" \\\n  ");
}
