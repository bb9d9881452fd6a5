// Which fields of a training request go together.

/** @import { Fields } from "../types.js" */

/**
 * Returns the fields that suit an algorithm. Only one that gives probabilities takes a threshold.
 * @param {string} algorithm
 * @param {Fields} fields
 * @returns {Fields}
 */
export function suiting(algorithm, fields) {
  const { threshold: _, ...others } = fields;
  return algorithm === "auto" || algorithm === "logistic" ? fields : others;
}
