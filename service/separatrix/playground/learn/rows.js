// The training rows to draw: all of them, or runs from all over a large table, which may be sorted by class.

/** @import { Model, Row } from "../types.js" */
import { call, modelPath } from "../service/api.js";

const MOST_ROWS = 2000;
const MOST_CELLS = 1_000_000;
const RUNS = 20;

/**
 * @param {Model} model
 * @param {AbortSignal} signal
 * @returns {Promise<{ rows: Row[], total: number }>}
 */
export async function loadRows(model, signal) {
  /**
   * @param {number} offset
   * @param {number} limit
   */
  const page = (offset, limit) => call(modelPath(model.id, "/rows"), { query: { offset, limit }, signal });

  /**
   * @param {number} start
   * @param {number} length
   */
  async function run(start, length) {
    /** @type {Row[]} */
    const rows = [];
    while (rows.length < length) rows.push(...(await page(start + rows.length, length - rows.length)).rows);
    return rows;
  }

  const { total } = await page(0, 1);
  const most = Math.min(MOST_ROWS, Math.ceil(MOST_CELLS / model.features.length));
  if (total <= most) return { rows: await run(0, total), total };
  const runs = Math.min(RUNS, most);
  const parts = Array.from({ length: runs }, (_, at) => run(Math.floor((at * total) / runs), Math.floor(most / runs)));
  return { rows: (await Promise.all(parts)).flat(), total };
}
