// A fit that has no result: its progress, or why it ended.

/** @import { Fit } from "../types.js" */
import { h } from "../core/dom.js";
import { ChangedFile } from "../service/api.js";
import { isUnderWay } from "../service/jobs.js";
import { filePicker, problem, progress, stageOf } from "../ui/widgets.js";
import { cancel, chooseFile } from "./actions.js";

/** @param {Fit} fit */
export function fitStatus(fit) {
  if (isUnderWay(fit) && fit.stage !== "opening") return progress(fit, cancel);
  if (!fit.error) return h("p", { role: "status" }, stageOf(fit));
  return problem(
    fit.error.message,
    fit.error instanceof ChangedFile && filePicker("Choose the file again", chooseFile),
  );
}
