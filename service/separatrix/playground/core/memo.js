// Doing work again only when its inputs have changed.

/**
 * @param {unknown[]} first
 * @param {unknown[]} second
 */
export function areSame(first, second) {
  return first.length === second.length && first.every((value, at) => Object.is(value, second[at]));
}

/**
 * Returns a function that gives its last result for as long as its arguments stay the same.
 * @template {unknown[]} Arguments
 * @template T
 * @param {(...values: Arguments) => T} compute
 * @returns {(...values: Arguments) => T}
 */
export function memo(compute) {
  /** @type {{ values: Arguments, result: T } | null} */
  let last = null;
  return (...values) => {
    if (!last || !areSame(last.values, values)) last = { values, result: compute(...values) };
    return last.result;
  };
}
