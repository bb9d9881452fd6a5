// Numbers as a model's own file spells them.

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
