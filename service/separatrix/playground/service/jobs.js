// Fits, as jobs that show their progress, outlive a lost connection and can be cancelled.

/** @import { Fit, Model, Summary, TrainingRequest } from "../types.js" */
import { CANCELLED, sleep } from "../core/tasks.js";
import { call, modelPath, Refusal } from "./api.js";

/**
 * @typedef {object} Watch
 * @property {AbortSignal} signal
 * @property {(fit: Fit) => void} report
 * @property {boolean} [isDraft] A draft is deleted when the user moves on. Another fit goes on unless cancelled.
 */

/** @param {Fit | null} fit */
export const isUnderWay = (fit) => fit !== null && fit.stage !== "failed" && fit.stage !== "cancelled";

/**
 * Deletes a model that nobody wants. If that fails, it merely stays in the list of stored models.
 * @param {string} id
 */
export function discard(id) {
  call(modelPath(id), { method: "DELETE" }).catch(() => {});
}

/** @param {unknown} error */
const isPassing = (error) => error instanceof Refusal && (!error.status || error.status === 429 || error.status >= 500);

/**
 * Resolves to the model once it is ready.
 * @param {Summary} job
 * @param {Watch} watch
 */
export async function follow(job, { signal, report, isDraft }) {
  const { id } = job;
  let latest = job;
  let isLost = false;
  try {
    for (let pause = 15; latest.status !== "ready"; pause = Math.min(isLost ? 2000 : 300, 1.5 * pause)) {
      signal.throwIfAborted();
      if (latest.error) throw new Error(latest.error.detail);
      const stage = latest.status === "queued" ? "queued" : "training";
      report({ id, stage: isLost ? "retrying" : stage, progress: latest.progress });
      await sleep(pause, signal);
      try {
        latest = await call(modelPath(id), { signal });
        isLost = false;
      } catch (error) {
        if (!isPassing(error)) throw error;
        isLost = true;
      }
    }
    signal.throwIfAborted();
    return /** @type {Model} */ (latest);
  } catch (error) {
    const hasJustFailed = latest.error && latest !== job;
    if (signal.aborted ? isDraft || signal.reason === CANCELLED : hasJustFailed) discard(id);
    throw error;
  }
}

/**
 * @param {TrainingRequest} request
 * @param {File | null} file
 * @param {Watch} watch
 */
export async function train({ fields, reading }, file, watch) {
  const job = await call("models", {
    fields: { ...fields, ...reading },
    file,
    headers: { Prefer: "respond-async" },
    signal: watch.signal,
    creates: true,
    onUpload: (progress) => watch.report(progress < 1 ? { stage: "uploading", progress } : { stage: "training" }),
  });
  return follow(job, watch);
}
