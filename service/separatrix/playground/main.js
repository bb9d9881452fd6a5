// Connects the choices of data and algorithm to training, and the address to the model on show.

import { call, modelPath } from "./api.js";
import { asCurl } from "./curl.js";
import { $, clearError, copy, element, fill, option, showError } from "./dom.js";
import { editPoints } from "./editor.js";
import { showLibrary } from "./library.js";
import { preview } from "./preview.js";
import { SAMPLES } from "./samples.js";
import { schemaForm } from "./schema-form.js";
import { cancel, train } from "./training.js";
import { link, open, redraw, view } from "./viewer.js";

let algorithms, readOptions;
let source; // The data of the next fit: fields, and perhaps a file.
let draft = null; // A model made by editing points. The next edit replaces it, unless its link may have been taken.

const attempt = (action) => (...values) => action(...values).catch(showError);

function chooseAlgorithm(name, values) {
  const algorithm = algorithms.find((each) => each.name === name);
  $("#algorithm").value = name;
  $("#about").textContent = algorithm.summary;
  readOptions = schemaForm($("#options"), algorithm.options, values);
}

function chooseData(chosen, title) {
  source = chosen;
  for (const button of $("#samples").children) button.ariaPressed = !chosen.file && button.textContent === title;
  $("#source").textContent = Object.hasOwn(SAMPLES, title) ? "" : title;
}

function request() {
  return { file: source.file, fields: { algorithm: $("#algorithm").value, options: readOptions(), ...source.fields } };
}

async function run(showing) {
  clearError();
  const asked = request();
  const model = await train(asked);
  $("#curl").textContent = asCurl(asked);
  await open(model, showing);
  return model;
}

/** Two classes need to know which is positive. Declaring them lets the last point of one be removed. */
function classFields({ classes, hyperplanes }) {
  return { classes, ...(classes.length === 2 && { positive_label: hyperplanes[0].label }) };
}

async function commitPoints(rows) {
  const { model, label, frame, brush, cursor } = view;
  const dataset = { x: rows.map((row) => row.x), y: rows.map((row) => row.label), feature_names: model.features };
  chooseData({ fields: { dataset, ...classFields(model) } }, "Your own points.");
  const { id } = await run({ label: String(label), kept: { frame, brush, cursor } });
  const replaced = draft;
  draft = id;
  if (replaced === model.id) await call(modelPath(replaced), { method: "DELETE" }).then(() => showLibrary(id));
}

async function takeFile(file) {
  const fields = file && (await preview(file));
  if (!fields) return;
  chooseData({ file, fields }, `${file.name}, predicting ${fields.target}.`);
  await run();
}

async function openStored(id, showing) {
  clearError();
  const model = await call(modelPath(id));
  if (model.status !== "ready") throw new Error(model.error?.detail ?? `This model is still ${model.status}. Reload the page in a while.`);
  chooseAlgorithm(model.algorithm, model.options);
  if (model.dataset_id) {
    const columns = model.columns.map(({ name }) => name);
    const types = Object.fromEntries(model.columns.map(({ name, type }) => [name, type]));
    chooseData({ fields: { dataset_id: model.dataset_id, target: model.target, columns, types, ...classFields(model) } }, "The data of the stored model.");
  }
  $("#curl").textContent = model.dataset_id ? asCurl(request()) : "";
  await open(model, showing);
}

async function followAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const step = Number.parseInt(address.get("step"));
  if (address.has("model")) await openStored(address.get("model"), { label: address.get("label"), ...(step >= 0 && { step }) });
}

/** The same model on every visit, for as long as it is stored, so that visits leave no litter. */
async function welcome() {
  const { items } = await call("models", { query: { limit: 1000 } });
  if (!items.some(({ id }) => id === localStorage.welcome)) return void (localStorage.welcome = (await run()).id);
  $("#curl").textContent = asCurl(request());
  await open(await call(modelPath(localStorage.welcome)));
}

function listen() {
  const choose = (title) => {
    chooseData({ fields: { dataset: SAMPLES[title] } }, title);
    return run();
  };
  fill("#samples", Object.keys(SAMPLES).map((title) => element("button", { type: "button", onclick: attempt(() => choose(title)) }, title)));
  $("#algorithm").onchange = () => chooseAlgorithm($("#algorithm").value);
  $("#setup").onsubmit = attempt(async (event) => {
    event.preventDefault();
    await run();
  });
  $("#cancel").onclick = cancel;
  $("#file").onchange = attempt(async ({ target }) => {
    const [file] = target.files;
    target.value = "";
    await takeFile(file);
  });
  $("#copy-curl").onclick = attempt(({ target }) => copy(target, $("#curl").textContent));
  $("#copy-link").onclick = attempt(({ target }) => {
    draft = null;
    return copy(target, link());
  });
  window.onblur = () => (draft = null);
  window.onhashchange = attempt(followAddress);
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") attempt(takeFile)(event.dataTransfer.files[0]);
    });
  }
  editPoints($("#plot"), { current: () => (view?.editable ? view : null), redraw, commit: attempt(commitPoints) });
}

$("#error button").onclick = clearError;
attempt(async () => {
  algorithms = await call("algorithms");
  fill("#algorithm", algorithms.map(({ name }) => option(name)));
  listen();
  chooseAlgorithm("perceptron");
  chooseData({ fields: { dataset: SAMPLES["Three points"] } }, "Three points");
  await (location.hash.includes("model=") ? followAddress() : welcome());
})();
