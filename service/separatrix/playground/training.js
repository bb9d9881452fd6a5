// One fit at a time, as a job that shows its progress and can be cancelled.

import { call, form, modelPath } from "./api.js";
import { $ } from "./dom.js";

let latest = null;

export const cancel = () => latest?.abort();

/** `file` goes with the fields as a form. Without one, the fields name or hold the data. */
export async function train({ file, fields }) {
  cancel();
  const { signal } = (latest = new AbortController());
  const slow = setTimeout(() => ($("#working").hidden = false), 300);
  let model;
  try {
    $("#working progress").removeAttribute("value");
    const content = file ? { body: form(file, fields) } : { json: fields };
    model = await call("models", { ...content, headers: { Prefer: "respond-async" } });
    for (let pause = 20; model.status !== "ready"; pause = Math.min(300, 1.5 * pause)) {
      if (model.error) throw new Error(model.error.detail);
      if (model.progress) $("#working progress").value = model.progress;
      await new Promise((resolve) => setTimeout(resolve, pause));
      model = await call(modelPath(model.id), { signal });
    }
    return model;
  } catch (error) {
    if (model) await call(modelPath(model.id), { method: "DELETE" });
    throw error;
  } finally {
    clearTimeout(slow);
    if (latest.signal === signal) $("#working").hidden = true;
  }
}
