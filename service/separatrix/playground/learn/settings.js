// The algorithm, its options and the weights that it starts from.

/** @import { PointSet } from "../types.js" */
import { h } from "../core/dom.js";
import { state } from "../state.js";
import { algorithmField, optionFields } from "../ui/options-form.js";
import { field, problem, submitted } from "../ui/widgets.js";
import { chooseAlgorithm, setOption, trainAndKeep } from "./actions.js";
import { formSchema } from "./rule.js";
import { numberIn } from "./typed-points.js";

const { learn } = state;
const START = ["Start w₁", "Start w₂", "Start b"];

/** Returns the option that the service has refused, if the form has a field for it. */
export function refusal() {
  const message = learn.fit?.error?.message ?? "";
  const name = message.match(/\boptions\.(\w+)/)?.[1];
  return name && formSchema(learn.setup).properties?.[name] ? { name, message } : undefined;
}

/**
 * @param {PointSet} data
 * @param {string} [refused] What the service has said against these weights.
 */
function startFields({ names }, refused) {
  const { initial } = learn.setup.options;
  const values = [...names.map((_, j) => initial?.weights?.[j] ?? 0), initial?.bias ?? 0];
  const fields = START.map((label, at) => {
    const input = h("input", {
      value: initial === "random" ? "" : values[at],
      placeholder: initial === "random" ? "random" : "0",
      autocomplete: "off",
      onchange({ currentTarget: { value } }) {
        // Text that is no number stays in its field, and the service refuses the run.
        const typed = numberIn(value.trim() || "0");
        const all = values.with(at, Number.isNaN(typed) ? value : typed);
        setOption("initial", all.some(Boolean) ? { weights: all.slice(0, -1), bias: all.at(-1) } : undefined);
      },
    });
    return field(label, input);
  });
  const wrong = values.findIndex((value) => typeof value === "string");
  const message = wrong >= 0 ? `“${START[wrong]}” needs a number, such as −1.5.` : refused;
  return h("div.start", fields, message && problem(message));
}

export function settings() {
  const { data, algorithm, options } = learn.setup;
  const schema = formSchema(learn.setup);
  const hasStart = data.points && schema.properties?.initial;
  const refused = refusal();
  const ofStart = hasStart && refused?.name === "initial" ? refused : undefined;
  return h(
    "form.card.settings",
    { "aria-label": "Algorithm and options", onsubmit: submitted(trainAndKeep) },
    algorithmField(algorithm, chooseAlgorithm),
    hasStart && startFields(data, ofStart?.message),
    h("div.fields", { key: algorithm }, optionFields(schema, options, setOption, ofStart ? undefined : refused)),
    h("button.primary", { id: "train", disabled: data.points?.length === 0 }, "Train"),
  );
}
