// The choice of an algorithm, and a form for its options that is made from their JSON Schema.

/** @import { Child } from "../core/dom.js" */
/** @import { Fields, Schema } from "../types.js" */
import { h } from "../core/dom.js";
import { state } from "../state.js";
import { field, note, problem, select } from "./widgets.js";
import { labelOf } from "./wording.js";

/** @typedef {(name: string, value: unknown) => void} SetOption A value of undefined gives back the default. */

const LEADING = ["kernel", "learning_rate", "margin", "schedule", "c", "terms", "max_epochs"];

/** @param {string} name */
export const schemaOf = (name) => state.algorithms.find((each) => each.name === name)?.options ?? {};

/**
 * @param {Fields} options
 * @param {string} name
 * @param {unknown} value
 * @returns {Fields}
 */
export function withOption(options, name, value) {
  return Object.fromEntries(Object.entries({ ...options, [name]: value }).filter(([, each]) => each !== undefined));
}

/**
 * @param {string} chosen
 * @param {(name: string) => void} choose
 */
export function algorithmField(chosen, choose) {
  const names = state.algorithms.map(({ name }) => name);
  return [
    field("Algorithm", select(names, chosen, choose, { id: "algorithm" })),
    note(state.algorithms.find(({ name }) => name === chosen)?.summary),
  ];
}

/**
 * @param {Schema} schema
 * @param {Fields} values
 * @param {SetOption} set
 * @param {{ name: string, message: string }} [refusal] What the service has said against one option.
 * @returns {Child}
 */
export function optionFields(schema, values, set, refusal, definitions = schema.$defs ?? {}) {
  const rank = (/** @type {string} */ name) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);
  const properties = Object.entries(schema.properties ?? {}).filter(([, property]) => !("const" in property));
  properties.sort(([first], [second]) => rank(first) - rank(second));

  return properties.map(([name, property]) => {
    const kinds = (property.anyOf ?? property.oneOf ?? [property])
      .map((kind) => (kind.$ref ? definitions[kind.$ref.replace("#/$defs/", "")] : kind))
      .filter((kind) => kind.type !== "null");
    const usual = property.default ?? undefined;
    const value = values[name] ?? usual;
    const change = (/** @type {unknown} */ chosen) => set(name, chosen === usual ? undefined : chosen);
    const labelled = (/** @type {Child} */ control) => [
      field(labelOf(name), control, { title: property.description }),
      refusal?.name === name && problem(refusal.message),
    ];

    if (property.discriminator) {
      const names = kinds.map((kind) => String(kind.properties?.name.const));
      const variant = select(names, value.name, (chosen) => change({ name: chosen }), { name });
      /** @type {SetOption} */
      const setOwn = (own, chosen) => change(withOption(value, own, chosen));
      return [labelled(variant), optionFields(kinds[names.indexOf(value.name)], value, setOwn, undefined, definitions)];
    }
    const choices = kinds.flatMap(choicesOf);
    if (!choices.length) return labelled(input(name, kinds[0], value, change));
    // A value that the form cannot edit, such as given initial weights, stays as one more choice.
    const all = [...new Set([usual, ...choices, value])];
    const textOf = (/** @type {unknown} */ choice) => choiceText(name, choice);
    const choose = (/** @type {string} */ chosen) => change(all.find((choice) => textOf(choice) === chosen));
    return labelled(select(all.map(textOf), textOf(value), choose, { name }));
  });
}

/** @param {Schema} kind */
function choicesOf(kind) {
  if (kind.type === "boolean") return [true, false];
  return kind.enum ?? ("const" in kind ? [kind.const] : []);
}

/**
 * @param {string} name
 * @param {unknown} choice
 */
function choiceText(name, choice) {
  if (choice === undefined) return name === "class_weight" ? "equal" : "automatic";
  if (typeof choice === "boolean") return choice ? "yes" : "no";
  return typeof choice === "object" ? "as given" : String(choice);
}

/**
 * Text that is neither a number nor JSON is sent as it is, so that the service says what is wrong with it.
 * @param {string} text
 * @param {Schema} kind
 */
function parsed(text, kind) {
  if (!text) return undefined;
  if (kind.type === "string") return text;
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {string} name
 * @param {Schema} kind
 * @param {unknown} value
 * @param {(value: unknown) => void} change
 */
function input(name, kind, value, change) {
  return h("input", {
    name,
    value: value && typeof value === "object" ? JSON.stringify(value) : (value ?? ""),
    placeholder: "automatic",
    autocomplete: "off",
    inputmode: kind.type === "integer" ? "numeric" : undefined,
    onchange: (event) => change(parsed(event.currentTarget.value, kind)),
  });
}
