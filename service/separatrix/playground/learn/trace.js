// One hyperplane's steps. Only the pages near where the player has been are kept.

/** @import { Fields, Label, Model, Moment, Step, TracePage } from "../types.js" */
import { call, modelPath } from "../service/api.js";
import { tidied } from "./scores.js";

const PAGE = 120;
const MOST_KEPT = 3000;

/**
 * Returns a page's steps, after a step 0 that holds the initial weights.
 * @param {TracePage} page
 * @returns {Step[]}
 */
export const withStart = ({ initial, steps }) => [{ step: 0, version: 1, epoch: 0, rows: [], ...initial }, ...steps];

export class Trace {
  /** @type {Map<number, Step>} */
  #steps = new Map();
  total = 0;

  /**
   * @param {Model} model
   * @param {Label} label
   */
  constructor(model, label) {
    this.id = model.id;
    this.label = label;
  }

  /**
   * Calls one of the model's routes for this hyperplane.
   * @param {string} route
   * @param {Fields} query
   * @param {AbortSignal} [signal]
   */
  read(route, query, signal) {
    return call(modelPath(this.id, route), { query: { label: this.label, ...query }, signal });
  }

  /**
   * @param {number} offset
   * @param {number} limit
   * @param {AbortSignal} [signal]
   */
  async load(offset, limit, signal) {
    /** @type {TracePage} */
    const page = await this.read("/trace", { offset, limit, handout: true }, signal);
    if (this.#steps.size > MOST_KEPT) this.#steps.clear();
    this.total = page.total;
    for (const step of withStart(page)) this.#steps.set(step.step, step);
  }

  /**
   * @param {number} position
   * @param {boolean} isJump After a jump no further steps are loaded, since scrubbing is about to move on.
   * @param {AbortSignal} [signal]
   * @returns {Promise<Moment>}
   */
  async at(position, isJump, signal) {
    const pair = [];
    for (const wanted of [Math.max(0, position - 1), position]) {
      if (!this.#steps.has(wanted)) await this.load(wanted - 1, isJump ? 2 : PAGE, signal);
      pair.push(/** @type {Step} */ (this.#steps.get(wanted)));
    }
    const [before, step] = tidied(...pair);
    return { before, step };
  }
}
