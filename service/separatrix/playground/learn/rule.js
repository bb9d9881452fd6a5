// The options that a setup's algorithm runs with. On the plot's points, the defaults are the textbook's.

/** @import { Fields, Schema, Setup } from "../types.js" */
import { schemaOf } from "../ui/options-form.js";

/**
 * Returns the defaults that differ from the service's, so that a run equals a hand calculation.
 * @param {Pick<Setup, "data" | "algorithm">} setup
 * @returns {Fields}
 */
function textbookDefaults({ data, algorithm }) {
  if (!data.points) return {};
  if (algorithm === "svm") return { standardize: false };
  return schemaOf(algorithm).properties?.arithmetic ? { arithmetic: "exact" } : {};
}

/**
 * Returns the service's own defaults for those options, which a stored model had unless it asked for others.
 * @param {Pick<Setup, "data" | "algorithm">} setup
 * @returns {Fields}
 */
export function serviceDefaults(setup) {
  const { properties = {} } = schemaOf(setup.algorithm);
  return Object.fromEntries(Object.keys(textbookDefaults(setup)).map((name) => [name, properties[name].default]));
}

/**
 * @param {Setup} setup
 * @returns {Schema}
 */
export function formSchema(setup) {
  const schema = schemaOf(setup.algorithm);
  const properties = { ...schema.properties };
  for (const [name, value] of Object.entries(textbookDefaults(setup))) {
    properties[name] = { ...properties[name], default: value };
  }
  return { ...schema, properties };
}

/**
 * Returns the options to send. A setup also holds those of algorithms that were chosen earlier.
 * @param {Setup} setup
 * @returns {Fields}
 */
export function optionsOf(setup) {
  const { properties = {} } = schemaOf(setup.algorithm);
  const implied = serviceDefaults(setup);
  const all = { ...textbookDefaults(setup), ...setup.options, ...(setup.whyInexact && { arithmetic: "float64" }) };
  const sent = Object.entries(all).filter(([name, value]) => name in properties && value !== implied[name]);
  return Object.fromEntries(sent);
}
