// A form with the model's columns, to try a prediction.

import { call, modelPath } from "./api.js";
import { $, element, fill, note, option, paragraph, showError } from "./dom.js";
import { number, percent } from "./format.js";

const MOST_INPUTS = 200;

function control({ name, type, categories }) {
  if (categories) return element("select", { name }, option(""), categories.map((value) => option(value)));
  return element("input", { name, type: type === "category" ? "text" : type, step: "any" });
}

export function showTrial(model) {
  const controls = model.columns.slice(0, MOST_INPUTS).map(control);
  fill("#inputs", controls.map((input) => element("label", { className: input.type === "text" ? "wide" : "" }, element("span", {}, input.name), input)));
  fill("#prediction", controls.length < model.columns.length && note(`Columns after the first ${MOST_INPUTS} are left empty.`));
  $("#try").onsubmit = (event) => {
    event.preventDefault();
    const value = (input) => (!input?.value ? null : input.type === "number" ? input.valueAsNumber : input.value);
    predict(model, model.columns.map((_, at) => value(controls[at]))).catch(showError);
  };
}

async function predict(model, row) {
  const answer = await call(modelPath(model.id, "/predict"), { json: { x: [row] } });
  const [{ label, score, probability }] = answer.predictions;
  fill(
    "#prediction",
    paragraph("Predicted ", element("strong", {}, String(label)), `, with a score of ${number(score)}`, probability && ` and a probability of ${percent(probability)}`, "."),
    answer.warnings.map(({ message }) => note(message)),
  );
}
