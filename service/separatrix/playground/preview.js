// A file's first rows, for choosing the target and the columns.

import { call, form } from "./api.js";
import { $, element, fill, option } from "./dom.js";
import { count } from "./format.js";
import { schemaForm } from "./schema-form.js";

const MOST_COLUMNS = 1000;

/** Resolves to the fields to train with, or to null. */
export async function preview(file) {
  const { schemas } = (await call("openapi.json")).components;
  const [dialog, reading, ignored] = [$("#preview"), schemaForm($("#reading"), schemas.ReadOptions), new Set()];

  async function load() {
    Object.assign($("#preview-note"), { textContent: "Reading…", className: "note" });
    fill("#preview-table");
    fill("#target");
    try {
      const dataset = await call("datasets", { body: form(file, reading()) });
      await call(`datasets/${dataset.id}`, { method: "DELETE" }); // Training sends it again, so that it goes with its model.
      ignored.clear();
      draw(dataset, ignored);
    } catch (error) {
      Object.assign($("#preview-note"), { textContent: error.message, className: "warning" });
      $("#preview details").open = true;
    }
  }

  $("#preview-title").textContent = file.name;
  $("#preview details").open = false;
  $("#reading").onchange = load;
  $("#preview-cancel").onclick = () => dialog.close();
  dialog.showModal();
  load();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(null);
    $("#preview form").onsubmit = (event) => {
      event.preventDefault();
      const target = $("#target").value;
      resolve({ target, ignore: [...ignored].filter((name) => name !== target), ...reading() });
      dialog.close();
    };
  });
}

function draw({ rows, columns, preview: first, target, warnings }, ignored) {
  const shown = columns.slice(0, MOST_COLUMNS);
  const size = `${count(rows)} rows and ${count(columns.length)} columns. Choose the column to predict, and untick any to leave out.`;
  $("#preview-note").textContent = [size, ...warnings.map((warning) => warning.message)].join(" ");
  fill("#target", target ? option(target) : [option("", "choose a column"), ...columns.map(({ name }) => option(name))]);
  const headings = shown.map(({ name, type, missing }) => {
    const onchange = (event) => (event.target.checked ? ignored.delete(name) : ignored.add(name));
    const tick = element("label", { className: "inline" }, element("input", { type: "checkbox", checked: true, onchange }), name);
    return element("th", { scope: "col" }, tick, element("span", { className: "note" }, missing ? `${type}, ${count(missing)} empty` : type));
  });
  const lines = [headings, ...first.map((row) => row.map((cell) => element("td", {}, String(cell ?? ""))))];
  fill("#preview-table", element("table", {}, lines.map((cells) => element("tr", {}, cells))));
  $("#target").onchange = () => {
    const chosen = shown.findIndex(({ name }) => name === $("#target").value);
    for (const cells of lines) cells.forEach((cell, at) => cell.classList.toggle("target", at === chosen));
    headings[chosen]?.scrollIntoView({ block: "nearest", inline: "center" });
  };
}
