// What has been chosen about a table, and the fields of a request that say so.

/** @import { Choices, Fields, Preview, PreviewColumn, Schema } from "../types.js" */
import { suiting } from "../service/fields.js";

/** @type {Schema} */
export const READING = {
  properties: {
    delimiter: { type: "string", description: "One character, tab, whitespace, or none for a single column." },
    header: { type: "boolean", description: "Whether the first row names the columns." },
    decimal: { enum: [".", ","] },
    date_order: { enum: ["day_first", "month_first"] },
    skip_rows: { type: "integer", description: "The lines above the table." },
    header_rows: { type: "integer", description: "The lines in the header." },
    skip_footer: { type: "integer", description: "The lines under the table." },
    encoding: { type: "string", description: "Such as utf-8 or cp1250." },
    sheet: { type: "string", description: "A worksheet's name, or its number from 1." },
    zero_based: { type: "boolean", description: "Whether the indices of a LIBSVM file count from 0." },
  },
};

/** @type {Choices} */
export const NO_CHOICES = {
  reading: {},
  target: null,
  positive: null,
  use: new Map(),
  types: new Map(),
  directions: new Map(),
  missingValues: [],
  weight: "",
  group: "",
  time: null,
  algorithm: "auto",
  options: {},
  kept: {},
  named: [],
};

/**
 * Returns the fields that choose columns. A choice about a column that the table lacks, as it is read now, is kept
 * for later but not sent.
 * @param {Choices} choices
 * @param {Preview} plain The table as it is with no choices made.
 */
export function selectionOf(choices, plain) {
  const listed = new Map(plain.columns.map((column) => [column.name, column]));
  const columnNames = new Set([...listed.keys(), ...choices.named]);
  const names = new Set([plain.target, ...columnNames]);
  const target = choices.target !== null && names.has(choices.target) ? choices.target : plain.target;
  const isFree = (/** @type {string} */ name) => name !== "" && names.has(name) && name !== target;
  const weight = isFree(choices.weight) && choices.weight;
  const group = isFree(choices.group) && choices.group !== weight && choices.group;
  const others = new Set([...columnNames].filter((name) => ![target, weight, group].includes(name)));
  const ignore = [...others].filter((name) => choices.use.get(name) === false);
  // Naming its type brings back a column that training would leave out.
  const types = [...others].flatMap((name) => {
    const { type, kind, role } = listed.get(name) ?? {};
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
  if (choices.time === false || isFree(choices.time ?? "")) fields.time_column = choices.time;
  if (choices.kept.classes) fields.classes = choices.kept.classes;
  if (choices.kept.columns) {
    const ticked = [...others].filter((name) => choices.use.get(name));
    fields.columns = [...new Set([...choices.kept.columns, ...ticked])].filter((name) => others.has(name));
  }
  return fields;
}

/**
 * Returns the class whose chance a direction is about, or undefined if this fit can have no directions.
 * @param {Choices} choices
 * @param {Preview} chosen
 */
export function directedClass({ algorithm, positive }, { classes }) {
  if (classes?.length !== 2 || !["auto", "logistic"].includes(algorithm)) return undefined;
  return classes.find((label) => String(label) === String(positive)) ?? classes[1];
}

/**
 * @param {Choices} choices
 * @param {PreviewColumn} column
 */
export function isUsed({ use, types }, { name, role }) {
  return use.get(name) ?? (types.has(name) || role !== "left_out");
}

/**
 * Returns whether the column is a feature that can be given a direction.
 * @param {Choices} choices
 * @param {PreviewColumn} column
 */
export function isOrdered(choices, column) {
  const isFeature = isUsed(choices, column) && ["feature", "left_out"].includes(column.role);
  return isFeature && !["category", "text", "truth", "choices"].includes(choices.types.get(column.name) ?? column.type);
}

/**
 * @param {Choices} choices
 * @param {Preview} chosen
 */
function optionsOf(choices, chosen) {
  const unordered = new Set(chosen.columns.filter((column) => !isOrdered(choices, column)).map(({ name }) => name));
  const names = new Set([...chosen.columns.map(({ name }) => name), ...choices.named]);
  const directions = [...choices.directions].filter(([name, way]) => way && names.has(name) && !unordered.has(name));
  if (!directions.length || directedClass(choices, chosen) === undefined) return choices.options;
  return { ...choices.options, monotone: Object.fromEntries(directions) };
}

/**
 * @param {Choices} choices
 * @param {Preview} plain
 * @param {Preview} chosen The latest preview, which may still be that of earlier choices.
 */
export function trainingFields(choices, plain, chosen) {
  const { algorithm, positive } = choices;
  const options = optionsOf(choices, chosen);
  const selection = selectionOf(choices, plain);
  const classes = chosen.target === selection.target ? chosen.classes : null;
  const isSameTarget = choices.target === null || choices.target === selection.target;
  const isPositiveKnown = positive !== null && (!classes || (classes.length === 2 && classes.includes(positive)));

  /** @type {Fields} */
  const fields = { algorithm, ...suiting(algorithm, choices.kept), ...selection };
  if (Object.keys(options).length) fields.options = options;
  if (algorithm !== "auto") fields.cross_validate = true;
  if (isSameTarget && isPositiveKnown) fields.positive_label = positive;
  return fields;
}

/** @param {string} name */
const folded = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_]/g, "");

/**
 * Returns a column's own name. A request may have it in another case or spacing, or as `first` or `last`.
 * @param {string} name
 * @param {string[]} names
 */
function columnName(name, names) {
  if (names.includes(name)) return name;
  const end = name === "first" ? names[0] : name === "last" ? names.at(-1) : undefined;
  return names.find((each) => folded(each) === folded(name)) ?? end ?? name;
}

/**
 * Returns the choices that a request stands for.
 * @param {Fields} fields
 * @param {string[]} names The columns of its table.
 * @returns {Choices}
 */
export function choicesOf(fields, names) {
  // Every fit of this view is cross-validated, and it names its own data.
  const { dataset_id: _id, cross_validate: _validate, ...chosen } = fields;
  const { target, positive_label, ignore, types, missing_values, weight_column, group_column, ...rest } = chosen;
  const { algorithm = "auto", options: allOptions = {}, time_column = null, ...kept } = rest;
  const { monotone, ...options } = allOptions;

  /** @type {string[]} */
  const named = [];
  function own(/** @type {string} */ name) {
    const found = columnName(name, names);
    named.push(found);
    return found;
  }
  return {
    reading: {},
    target: own(target),
    positive: positive_label ?? null,
    use: new Map(ignore?.map((/** @type {string} */ name) => [own(name), false])),
    types: new Map(Object.entries(types ?? {}).map(([name, type]) => [own(name), type])),
    directions: new Map(Object.entries(monotone ?? {}).map(([name, way]) => [own(name), way])),
    missingValues: missing_values ?? [],
    weight: weight_column ? own(weight_column) : "",
    group: group_column ? own(group_column) : "",
    time: time_column && own(time_column),
    algorithm,
    options,
    kept: kept.columns ? { ...kept, columns: kept.columns.map(own) } : kept,
    named,
  };
}

/**
 * A stored table was read once and for all, so its options for reading are merely kept. A new file needs them again.
 * @param {Choices} choices
 * @returns {Choices}
 */
export function withReadingApart(choices) {
  const entries = Object.entries(choices.kept);
  const part = (/** @type {boolean} */ isReading) =>
    Object.fromEntries(entries.filter(([name]) => name in (READING.properties ?? {}) === isReading));
  return { ...choices, reading: { ...choices.reading, ...part(true) }, kept: part(false) };
}
