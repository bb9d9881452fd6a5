// What has been chosen about a table, and the fields of a request that say so.

/** @import { Choices, Fields, Preview } from "../types.js" */

/** @type {Choices} */
export const NO_CHOICES = {
  reading: {},
  target: null,
  positive: null,
  use: new Map(),
  types: new Map(),
  missingValues: [],
  weight: "",
  group: "",
  algorithm: "auto",
  options: {},
};

/**
 * Returns the fields that choose columns. A choice about a column that the table lacks, as it is read now, is kept
 * for later but not sent.
 * @param {Choices} choices
 * @param {Preview} plain The table as it is with no choices made.
 */
export function selectionOf(choices, plain) {
  const names = new Set([plain.target, ...plain.columns.map(({ name }) => name)]);
  const target = choices.target !== null && names.has(choices.target) ? choices.target : plain.target;
  const isFree = (/** @type {string} */ name) => name !== "" && names.has(name) && name !== target;
  const weight = isFree(choices.weight) && choices.weight;
  const group = isFree(choices.group) && choices.group !== weight && choices.group;
  const others = plain.columns.filter(({ name }) => ![target, weight, group].includes(name));
  const ignore = others.filter(({ name }) => choices.use.get(name) === false).map(({ name }) => name);
  // Naming its type brings back a column that training would leave out.
  const types = others.flatMap(({ name, type, kind, role }) => {
    const isWanted = choices.use.get(name);
    const chosen = choices.types.get(name) ?? (isWanted && role !== "feature" ? (kind ?? type) : undefined);
    return chosen && isWanted !== false ? [[name, chosen]] : [];
  });

  /** @type {Fields} */
  const fields = target === null ? {} : { target };
  if (ignore.length) fields.ignore = ignore;
  if (types.length) fields.types = Object.fromEntries(types);
  if (choices.missingValues.length) fields.missing_values = choices.missingValues;
  if (weight) fields.weight_column = weight;
  if (group) fields.group_column = group;
  return fields;
}

/**
 * @param {Choices} choices
 * @param {Preview} plain
 * @param {Preview} chosen The latest preview, which may still be that of earlier choices.
 */
export function trainingFields(choices, plain, chosen) {
  const { algorithm, options, positive } = choices;
  const selection = selectionOf(choices, plain);
  const classes = chosen.target === selection.target ? chosen.classes : null;
  const isSameTarget = choices.target === null || choices.target === selection.target;
  const isPositiveKnown = positive !== null && (!classes || (classes.length === 2 && classes.includes(positive)));

  /** @type {Fields} */
  const fields = { algorithm, ...selection };
  if (Object.keys(options).length) fields.options = options;
  if (algorithm !== "auto") fields.cross_validate = true;
  if (isSameTarget && isPositiveKnown) fields.positive_label = positive;
  return fields;
}

/**
 * Returns the choices that a request stands for.
 * @param {Fields} fields
 * @returns {Choices}
 */
export function choicesOf(fields) {
  return {
    reading: {},
    target: fields.target,
    positive: fields.positive_label ?? null,
    use: new Map(fields.ignore?.map((/** @type {string} */ name) => [name, false])),
    types: new Map(Object.entries(fields.types ?? {})),
    missingValues: fields.missing_values ?? [],
    weight: fields.weight_column ?? "",
    group: fields.group_column ?? "",
    algorithm: fields.algorithm,
    options: fields.options ?? {},
  };
}
