// Numbers as people write them.

// A sum this much smaller than its terms is what rounding leaves of zero.
const RESIDUE = 1e-12;

/**
 * Writes four significant digits, or up to six if that makes the number exact.
 * @param {number} value
 */
export function number(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return value.toExponential(2).replaceAll("-", "−");
  const short = Number(value.toPrecision(6));
  const rounded = Number(size >= 1000 ? value.toFixed(0) : value.toPrecision(4));
  return String(Math.abs(short - value) <= 1e-10 * size ? short : rounded).replace("-", "−");
}

/** @param {number[]} values */
export const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/**
 * Returns 0 for a value that is only rounding residue, beside numbers of the size `scale`.
 * @param {number} value
 * @param {number} scale
 */
export const withoutResidue = (value, scale) => (Math.abs(value) < RESIDUE * scale ? 0 : value);

/** @param {number} value */
export const factor = (value) => (value < 0 ? `(${number(value)})` : number(value));

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/**
 * @param {number} amount
 * @param {string} noun
 */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/**
 * Writes a fixed number of decimals, and a sign.
 * @param {number} value
 */
export function signed(value, decimals = 2) {
  const size = Math.abs(value) >= 1000 ? number(Math.abs(value)) : Math.abs(value).toFixed(decimals);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

/**
 * Only all is written as 100%, and only none as 0%.
 * @param {number | null | undefined} share
 */
export function percent(share) {
  if (share == null) return "–";
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.0005) return "<0.1%";
  return share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/**
 * @template T
 * @param {T[]} values
 * @param {number} most
 * @param {(value: T) => string} write
 */
export function list(values, most, write = String, separator = ", ") {
  const shown = values.slice(0, most).map((value) => write(value));
  return (values.length > most ? [...shown, "…"] : shown).join(separator);
}

/** @param {number[]} values */
export const vector = (values, most = 4) => `(${list(values, most, number)})`;

/** @param {number} index */
export const subscript = (index) => [...String(index)].map((digit) => "₀₁₂₃₄₅₆₇₈₉"[Number(digit)]).join("");

/**
 * @param {string} text
 * @param {number} most
 */
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
