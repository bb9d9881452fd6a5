// The list of stored models.

/** @import { Summary } from "../types.js" */
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { resource } from "../core/resource.js";
import { attempt } from "../core/tasks.js";
import { forgetInData } from "../data/actions.js";
import { forgetInLearn } from "../learn/actions.js";
import { call, modelPath } from "../service/api.js";
import { state, update } from "../state.js";
import { accuracyLine } from "./accuracy.js";
import { awaited, button, dialog, note } from "./widgets.js";

const PAGE = 50;

const listing = resource(
  /** @returns {Promise<{ items: Summary[], next: string | null }>} */
  (signal, /** @type {object} */ _visit, /** @type {number} */ limit) => call("models", { query: { limit }, signal }),
);

export const openLibrary = () => update(state, { library: { limit: PAGE } });

const close = () => document.querySelector("dialog")?.close();

/** @param {Summary} model */
export const modelTitle = ({ name, algorithm, target }) => name ?? `${algorithm} for ${target}`;

/** @param {Summary} model */
export const whenMade = (model) =>
  new Date(model.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {Summary} model
 * @param {() => void} refresh
 */
function entry(model, refresh) {
  const { id, training } = model;
  const title = modelTitle(model);
  const facts = [accuracyLine(model), training && counted(training.rows, "row"), whenMade(model)].filter(Boolean);
  const isShown = id === (state.view === "data" ? state.data.result : state.learn.run)?.model.id;

  async function remove() {
    if (!confirm(`Delete ${title} and its trace?`)) return;
    await attempt(async () => {
      await call(modelPath(id), { method: "DELETE" });
      forgetInLearn(id);
      forgetInData(id);
    });
    if (state.notice) close();
    else refresh();
  }
  return h(
    "li",
    { key: id },
    h("div", h("a", { href: `#model=${id}`, "aria-current": isShown, onclick: close }, title), note(facts.join(" · "))),
    button("Delete", remove, { "aria-label": `Delete ${title}` }),
  );
}

export function library() {
  const visit = state.library;
  if (!visit) return null;
  const answer = listing(visit, visit.limit);
  const entries = awaited({ ...answer, value: answer.value ?? answer.earlier }, ({ items, next }) => [
    !items.length && note("No model is stored yet."),
    h(
      "ul",
      items.map((model) => entry(model, answer.retry)),
    ),
    next && button("Show more", () => update(visit, { limit: visit.limit + PAGE })),
  ]);
  const closed = () => update(state, { library: null });
  return dialog("library", "Stored models", closed, h("button.close", "Close"), entries);
}
