// Keeps the address in step with the state, so that a link or a reload shows the same thing.

/** @import { Saved } from "./types.js" */
import { memo } from "./core/memo.js";
import { state } from "./state.js";

const { learn, data } = state;

let timer = 0;
let savedSubject = "";

const learnId = () => learn.run?.model.id ?? learn.fit?.id;
const dataId = () => data.result?.model.id ?? data.fit?.id;

/** Returns the link to what is on show. */
export function link() {
  const parameters = new URLSearchParams();
  const id = state.view === "data" ? dataId() : learnId();
  if (id) parameters.set("model", id);
  if (state.view === "data") {
    parameters.set("view", "data");
  } else if (learn.run) {
    if (learn.run.model.hyperplanes.length > 1) parameters.set("label", String(learn.run.label));
    parameters.set("step", String(learn.position));
  }
  if (state.view === "learn" && learn.versus) parameters.set("versus", learn.versus);
  const url = new URL(location.href);
  url.hash = String(parameters);
  return url.href;
}

function write() {
  if (state.opening) return;
  /** @type {Saved} */
  const saved = {
    learn: { id: learnId(), setup: learn.setup, draft: learn.draft },
    data: { id: dataId(), request: data.request },
  };
  history.replaceState(saved, "", link());
}

// Browsers limit how often the address may change, so only another model or view is written at once.
const writeIfChanged = memo((/** @type {unknown[]} */ ..._parts) => {
  const subject = `${state.view} ${learnId()} ${dataId()} ${learn.draft}`;
  clearTimeout(timer);
  if (subject === savedSubject) timer = setTimeout(write, 150);
  else write();
  savedSubject = subject;
});

export function saveAddress() {
  if (state.view && !state.opening) writeIfChanged(link(), location.href, learn.setup, learn.draft, data.request);
}
