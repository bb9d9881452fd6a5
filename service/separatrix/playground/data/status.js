// The progress of a fit, and why it or a preview ended without a result.

/** @import { Fit } from "../types.js" */
import { h } from "../core/dom.js";
import { ChangedFile } from "../service/api.js";
import { isUnderWay } from "../service/jobs.js";
import { button, filePicker, problem, progress, stageOf } from "../ui/widgets.js";
import { cancel, chooseFile } from "./actions.js";

/**
 * @param {Error} error
 * @param {() => void} [retry]
 */
export function tableProblem(error, retry) {
  if (error instanceof ChangedFile) return problem(error.message, filePicker("Choose the file again", chooseFile));
  return problem(error.message, retry && button("Try again", retry));
}

/** @param {Fit} fit */
export function fitStatus(fit) {
  if (isUnderWay(fit) && fit.stage !== "opening") return progress(fit, cancel);
  return fit.error ? tableProblem(fit.error) : h("p", { role: "status" }, stageOf(fit));
}
