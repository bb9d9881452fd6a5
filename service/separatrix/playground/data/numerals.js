// Numbers as a model's own file spells them.

/** @import { Cell, Model } from "../types.js" */
import { number, shortened } from "../core/format.js";

const WITH_POINT = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/;
const WITH_COMMA = /^[+-]?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|\d*,\d+|\d+,)$/;

/**
 * Reads a typed number. Text that is no number under this decimal mark gives NaN.
 * @param {string} typed
 */
export function readNumber(typed, decimal = ".") {
  const text = typed.trim();
  if (decimal === "," && WITH_COMMA.test(text)) return Number(text.replaceAll(".", "").replace(",", "."));
  if (decimal === "." && WITH_POINT.test(text)) return Number(text.replaceAll(",", ""));
  return text ? Number(text) : Number.NaN;
}

/**
 * Writes a number so that `readNumber` gives it back.
 * @param {number} value
 */
export const writeNumber = (value, decimal = ".") => String(value).replace(".", decimal);

/**
 * Writes a value of a model's column for a reader, with its unit.
 * @param {Model} model
 * @param {string} name
 * @param {Cell} value
 */
export function valueText({ columns }, name, value) {
  if (value === null || value === "") return "empty";
  const { type, unit = "", decimal = "." } = columns.find((column) => column.name === name) ?? {};
  if (type !== "number" || !Number.isFinite(Number(value))) return shortened(String(value), 40);
  const rounded = /\.\d{5}/.test(String(value)) ? number(Number(value)) : String(Number(value));
  return `${rounded.replace(".", decimal)} ${unit}`.trim();
}
