// One hyperplane's steps. Only the pages near where the viewer has been are kept.

import { call, modelPath } from "./api.js";

const PAGE = 120;
const MOST_KEPT = 3000;

export class Trace {
  steps = new Map();

  constructor(model, label, signal) {
    this.read = (route, query) => call(modelPath(model.id, route), { query: { label, ...query }, signal });
  }

  async load(offset, limit) {
    const page = await this.read("/trace", { offset, limit });
    if (this.steps.size > MOST_KEPT) this.steps.clear();
    this.total = page.total;
    for (const step of [{ step: 0, epoch: 0, rows: [], ...page.initial }, ...page.steps]) this.steps.set(step.step, step);
    return page;
  }

  /** Step n and the one before it. `isJump` asks for no more than those, since scrubbing is about to move on. */
  async at(n, isJump) {
    const pair = [];
    for (const wanted of [Math.max(0, n - 1), n]) {
      if (!this.steps.has(wanted)) await this.load(wanted - 1, isJump ? 2 : PAGE);
      pair.push(this.steps.get(wanted));
    }
    return { before: pair[0], step: pair[1] };
  }
}
