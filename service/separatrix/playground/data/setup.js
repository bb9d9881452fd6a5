// The preview of a table, with all that can be chosen before training.

/** @import { Fields, Preview, Source } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, list, shortened } from "../core/format.js";
import { resource } from "../core/resource.js";
import { call } from "../service/api.js";
import { suiting } from "../service/fields.js";
import { isUnderWay } from "../service/jobs.js";
import { hasLostGroups } from "../service/requests.js";
import { state } from "../state.js";
import { algorithmField, optionFields, schemaOf, withOption } from "../ui/options-form.js";
import { button, field, note, problem, select, submitted, warnings } from "../ui/widgets.js";
import { LABELS } from "../ui/wording.js";
import { choose, trainTable } from "./actions.js";
import { READING, selectionOf, trainingFields } from "./choices.js";
import { columnTable } from "./columns.js";
import { fitStatus, tableProblem } from "./status.js";

const { data } = state;

/**
 * @param {Source} source
 * @param {Fields} fields
 * @param {AbortSignal} signal
 * @returns {Promise<Preview>}
 */
function preview(source, fields, signal) {
  const named = source.file ? fields : { ...fields, dataset_id: source.datasetId };
  return call("previews", { file: source.file, fields: named, signal });
}

// The plain preview gives the names of the columns, which decide the choices that the second one can be sent.
const plainPreview = resource((signal, /** @type {Source} */ source, /** @type {Fields} */ reading) =>
  preview(source, reading, signal),
);
const chosenPreview = resource(
  (signal, /** @type {Preview} */ _plain, /** @type {Source} */ source, /** @type {string} */ fields) =>
    preview(source, JSON.parse(fields), signal),
  100,
);

/**
 * @param {Source} source
 * @param {Preview} plain
 */
function underChoices(source, plain) {
  const { target, ...others } = selectionOf(data.choices, plain);
  if (target === (plain.target ?? undefined) && !Object.keys(others).length) return null;
  return chosenPreview(plain, source, JSON.stringify({ ...data.choices.reading, target, ...others }));
}

/**
 * @param {Preview} plain
 * @param {Preview} chosen
 */
function targetFields(plain, chosen) {
  const { target = "" } = selectionOf(data.choices, plain);
  const names = [...new Set([...plain.columns.map(({ name }) => name), target])];
  const classes = chosen.target === target ? chosen.classes?.map(String) : undefined;
  const positive = classes?.find((label) => label === String(data.choices.positive)) ?? classes?.[1] ?? "";
  /** What raises the chance of one class lowers that of the other. */
  function choosePositive(/** @type {string} */ text) {
    const opposite = (/** @type {string} */ way) => ({ increasing: "decreasing", decreasing: "increasing" })[way] ?? "";
    const directions = new Map([...data.choices.directions].map(([name, way]) => [name, opposite(way)]));
    choose({ positive: chosen.classes?.find((label) => String(label) === text) ?? null, directions });
  }
  // These fields are about the classes of the present target.
  const { classes: _classes, threshold: _threshold, ...kept } = data.choices.kept;
  const chooseTarget = (/** @type {string} */ name) =>
    choose({ target: name, positive: null, directions: new Map(), kept });
  return [
    field("Column to predict", select(names, target, chooseTarget, { id: "target" })),
    classes?.length === 2 && field(LABELS.positive_label, select(classes, positive, choosePositive)),
    classes && classes.length !== 2 && h("p.note.classes", `${classes.length} classes: ${list(classes, 10)}`),
  ];
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function inWords(value) {
  if (Array.isArray(value)) return value.join(", ");
  if (!value || typeof value !== "object") return String(value);
  const parts = Object.entries(value).map(([name, part]) => `${name.replaceAll("_", " ")} ${inWords(part)}`);
  return `(${parts.join(", ")})`;
}

/** Lists what training keeps from a stored model, though the form has no control for it. */
function keptFields() {
  const { algorithm, kept } = data.choices;
  const rows = Object.entries(suiting(algorithm, kept)).map(([name, value]) => {
    const label = name.replaceAll("_", " ");
    const remove = () => choose({ kept: withOption(kept, name, undefined) });
    return h(
      "div.row",
      { key: name },
      note(`Kept from the stored model: ${label} ${shortened(inWords(value), 80)}`),
      button("Remove", remove, { "aria-label": `Remove ${label}` }),
    );
  });
  const isLost = data.result && hasLostGroups(data.result.model);
  const advice = "This model kept rows together by a column whose name was not stored. Choose it above.";
  return h("div", { id: "kept" }, rows, isLost && h("p.warning", advice));
}

/**
 * The values are JSON, so that no column's name can be taken for one of the first two.
 * @param {Preview} plain
 */
function timeField(plain) {
  const { target, time_column: time = null } = selectionOf(data.choices, plain);
  const suitable = plain.columns.filter(
    ({ name, type }) => name !== target && ["date", "number"].includes(data.choices.types.get(name) ?? type),
  );
  const names = new Set([...suitable.map(({ name }) => name), ...(time ? [time] : [])]);
  const entries = [["null", "automatic"], ["false", "none"], ...[...names].map((name) => [JSON.stringify(name), name])];
  const chooseTime = (/** @type {string} */ text) => choose({ time: JSON.parse(text) });
  return field(LABELS.time_column, select(entries, JSON.stringify(time), chooseTime));
}

/**
 * Chooses the columns that say something about the rows themselves. They decide how far the figures can be trusted.
 * @param {Preview} plain
 */
function rowFields(plain) {
  const { weight, group } = data.choices;
  const names = [["", "none"], ...plain.columns.map(({ name }) => name)];
  const chooseGroup = (/** @type {string} */ name) => choose({ group: name });
  const chooseWeight = (/** @type {string} */ name) => choose({ weight: name });
  return h(
    "div.fields.roles",
    field(LABELS.group_column, select(names, group, chooseGroup), {
      title: "A column such as a customer, whose rows are held out together.",
    }),
    field(LABELS.weight_column, select(names, weight, chooseWeight), { title: "A row of weight 3 counts as three." }),
    timeField(plain),
  );
}

function moreOptions() {
  const { algorithm, options, missingValues } = data.choices;
  // Directions are chosen in the table of columns.
  const { monotone: _, ...properties } = schemaOf(algorithm).properties ?? {};
  const spellings = h("input", {
    value: missingValues.join("; "),
    placeholder: "-999; unknown",
    onchange({ currentTarget }) {
      const parts = currentTarget.value.split(";").map((part) => part.trim());
      choose({ missingValues: parts.filter(Boolean) });
    },
  });
  return h(
    "details.options",
    h("summary", "More options"),
    h("div.fields", field(LABELS.missing_values, spellings)),
    h(
      "div.fields",
      { key: algorithm },
      optionFields({ ...schemaOf(algorithm), properties }, options, (name, value) =>
        choose({ options: withOption(options, name, value) }),
      ),
    ),
  );
}

/**
 * @param {Preview | undefined} plain
 * @param {boolean} hasFailed
 */
function readingOptions(plain, hasFailed) {
  const { reading } = data.choices;
  const found = Object.entries(plain?.reading ?? {}).filter(
    ([name, value]) => value !== null && name !== "checksums" && (value || name === "header"),
  );
  const facts = found.map(([name, value]) => `${name.replaceAll("_", " ")} ${JSON.stringify(value)}`);
  return h(
    "details.reading",
    { open: hasFailed || Object.keys(reading).length > 0 },
    h("summary", "How the file is read"),
    h(
      "div.fields",
      optionFields(READING, reading, (name, value) => choose({ reading: withOption(reading, name, value) })),
    ),
    plain && note(`It was read with ${facts.join(", ")}.`),
  );
}

/** @param {Source} source */
export function setupForm(source) {
  const { choices, fit } = data;
  const first = plainPreview(source, choices.reading);
  const plain = first.value;
  const second = plain && underChoices(source, plain);
  const latest = second ?? first;
  const chosen = latest.value ?? second?.earlier ?? plain;
  const refusal = latest.value?.error?.detail;
  const disabled = isUnderWay(fit);
  const submit = () => plain && chosen && trainTable(trainingFields(choices, plain, chosen));
  const [algorithm, about] = algorithmField(choices.algorithm, (name) => choose({ algorithm: name, options: {} }));

  return h(
    "form.setup",
    { "aria-label": "Preview", "aria-busy": !latest.value && !latest.error, onsubmit: submitted(submit) },
    !plain && !first.error && h("p.note", { role: "status" }, "Reading the file…"),
    plain &&
      chosen && [
        h(
          "div.decisions",
          h("fieldset", { disabled }, targetFields(plain, chosen), algorithm),
          h("button.primary", { id: "train", "aria-disabled": disabled }, "Train"),
        ),
        choices.target === null
          ? note("The last column is predicted unless you choose another. ", about.children)
          : about,
      ],
    fit && !data.result && fitStatus(fit),
    latest.error && tableProblem(latest.error, latest.retry),
    refusal && !fit?.error && problem(refusal),
    h(
      "fieldset.rest",
      { disabled },
      plain && rowFields(plain),
      keptFields(),
      plain &&
        chosen && [
          h("h3", `${counted(chosen.rows, "row")}. Untick a column to leave it out.`),
          warnings(chosen.warnings.filter(({ message }) => !chosen.columns.some((each) => each.note === message))),
          columnTable(plain, chosen, choices),
        ],
      source.file && readingOptions(plain, Boolean(first.error)),
      plain && moreOptions(),
    ),
  );
}
