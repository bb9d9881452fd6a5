// Naming a model, and taking it away.

/** @import { Fields, Result } from "../types.js" */
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { attempt } from "../core/tasks.js";
import { download } from "../core/transfer.js";
import { call, callForFile, modelPath, Refusal } from "../service/api.js";
import { update } from "../state.js";
import { copyLink } from "../ui/sharing.js";
import { button, card, field, note, problem, select, submitted, warnings } from "../ui/widgets.js";
import { ownThreshold } from "./actions.js";

const DIALECTS = [
  ["sqlite", "SQLite"],
  ["postgresql", "PostgreSQL"],
];

/**
 * @param {Result} result
 * @param {boolean} replace Whether to take the name from the model that has it.
 */
async function rename(result, replace) {
  const name = result.name.trim() || null;
  if (name && !/^[\p{L}\p{N}\p{M}_][\p{L}\p{N}\p{M}_ .-]*$/u.test(name)) {
    throw new Error("A name starts with a letter or a digit, and may also hold spaces, dots, hyphens and underscores.");
  }
  try {
    const model = await call(modelPath(result.model.id), { method: "PATCH", fields: { name, replace } });
    update(result, { model, isNameTaken: false });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409) || replace) throw error;
    update(result, { isNameTaken: true });
  }
}

/** @param {Result} result */
function naming(result) {
  const { model, name, isNameTaken } = result;
  const input = h("input", {
    name: "name",
    value: name,
    maxlength: 100,
    autocomplete: "off",
    oninput: (event) => update(result, { name: event.currentTarget.value, isNameTaken: false }),
  });
  const takeName = button("Move the name to this model", () => attempt(() => rename(result, true)));
  const route = h("code", `POST /${modelPath(model.name ?? model.id, "/predict")}`);
  return [
    h(
      "form.row.bottom",
      { onsubmit: submitted(() => attempt(() => rename(result, false))) },
      field("Model name", input),
      h("button", "Save name"),
      copyLink(),
    ),
    isNameTaken &&
      problem("Another model has this name. If you move it, programs that use it get this model.", takeName),
    h("p.note", { role: "status" }, model.name && `Saved as “${model.name}”. `, "Programs call it at ", route),
    warnings(model.warnings.filter(({ code }) => code.endsWith("_changed"))),
  ];
}

/** @param {Result} result */
function exports(result) {
  const { model, threshold, dialect, table, hasSqlReasons } = result;
  const isPortable = model.hyperplanes[0].weights && model.columns.every(({ type }) => type !== "text");

  /**
   * @param {string} text
   * @param {string} route
   * @param {string} extension
   * @param {Fields} query
   */
  function saver(text, route, extension, query = {}) {
    async function save() {
      const { content } = await callForFile(modelPath(model.id, route), { query });
      download(content, `${model.name ?? model.id}.${extension}`);
    }
    return button(text, () => attempt(save));
  }
  const tableName = h("input", {
    value: table,
    oninput: (event) => update(result, { table: event.currentTarget.value }),
  });
  const reasons = h("input", {
    type: "checkbox",
    checked: hasSqlReasons,
    onchange: (event) => update(result, { hasSqlReasons: event.currentTarget.checked }),
  });
  const own = `An export has the model's own threshold of ${number(ownThreshold(model))}, and not the slider's.`;
  return [
    threshold !== null && h("p.warning", own),
    h(
      "div.row",
      saver("Download report", "/report", "html"),
      saver("Download snapshot", "/snapshot", "json"),
      isPortable && saver("Download ONNX", "/onnx", "onnx", { probabilities: model.algorithm === "logistic" }),
    ),
    isPortable
      ? h(
          "div.row.bottom",
          field(
            "SQL dialect",
            select(DIALECTS, dialect, (chosen) => update(result, { dialect: chosen })),
          ),
          field("SQL table", tableName),
          h("label.tick", reasons, "With reasons"),
          saver("Download SQL", "/sql", "sql", { dialect, table: table || "data", reasons: hasSqlReasons }),
        )
      : note("ONNX and SQL cannot hold text or a nonlinear kernel. A snapshot holds any model."),
  ];
}

/** @param {Result} result */
export const exportCard = (result) => card("export", "Name and export", naming(result), exports(result));
