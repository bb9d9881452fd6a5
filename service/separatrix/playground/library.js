// The list of stored models.

import { call, modelPath } from "./api.js";
import { $, element, fill, showError } from "./dom.js";
import { count, percent } from "./format.js";

let limit = 20;

export async function showLibrary(currentId) {
  const { items, next } = await call("models", { query: { limit } });
  const entries = items.map(({ id, name, algorithm, target, status, training, created_at: created }) => {
    const title = name ?? `${algorithm} for ${target}`;
    const when = new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const gist = training ? `${count(training.rows)} rows, ${percent(training.accuracy)}` : status;
    const link = element(training ? "a" : "span", { href: `#model=${id}`, ariaCurrent: id === currentId }, title);
    const onclick = () => confirm(`Delete ${title} and its trace?`) && call(modelPath(id), { method: "DELETE" }).then(() => showLibrary(currentId)).catch(showError);
    const remove = id !== currentId && element("button", { type: "button", ariaLabel: `Delete ${title}`, onclick }, "Delete");
    return element("li", {}, element("div", {}, link, element("span", { className: "note" }, `${gist} · ${when}`)), remove);
  });
  fill("#models", entries);
  $("#more").hidden = !next;
  $("#more").onclick = () => {
    limit += 100;
    showLibrary(currentId).catch(showError);
  };
}
