// Work that takes time. Each view does one such thing at once, and beginning another drops the one before.

/** @import { View } from "../types.js" */
import { state, update } from "../state.js";

/** The reason for stopping a task when the user has asked for that, and not merely moved on. */
export const CANCELLED = new DOMException("Cancelled", "AbortError");

/** @type {Map<View, AbortController>} */
const running = new Map();

/** Gives up looking for the model of a link, since the user has done something newer. */
export function dropOpening() {
  state.opening?.abort();
  update(state, { opening: null });
}

/**
 * @param {View} view
 * @param {DOMException} [reason]
 */
export function stop(view, reason) {
  running.get(view)?.abort(reason);
  dropOpening();
}

/**
 * Runs a view's next task. It must check `signal` after each wait, before it changes the state.
 * @param {View} view
 * @param {(signal: AbortSignal) => Promise<void>} task
 */
export async function begin(view, task) {
  stop(view);
  const controller = new AbortController();
  running.set(view, controller);
  try {
    await task(controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) update(state[view], { fit: { stage: "failed", error: asError(error) } });
  }
}

/**
 * Runs a short action, and shows its error above the page.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  update(state, { notice: null });
  try {
    await action();
  } catch (error) {
    update(state, { notice: asError(error).message });
  }
}

/** @param {unknown} thrown */
export const asError = (thrown) => (thrown instanceof Error ? thrown : new Error(String(thrown)));

/**
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(milliseconds, signal) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
  });
}
