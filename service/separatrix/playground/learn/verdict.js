// Whether the classes can be separated at all, and what a student might try next.

/** @import { Child } from "../core/dom.js" */
/** @import { Proof, Run } from "../types.js" */
import { h } from "../core/dom.js";
import { count, list, number } from "../core/format.js";
import { resource } from "../core/resource.js";
import { awaited, button, card, note } from "../ui/widgets.js";
import { chooseAlgorithm, setOption } from "./actions.js";

const STOP_WHEN_SEPARATED = [
  "perceptron",
  "dual_perceptron",
  "batch_perceptron",
  "pocket",
  "averaged_perceptron",
  "relaxation",
  "ho_kashyap",
];

const HARD_MARGIN_C = 1e6;

export const ONE_CLASS = "All the points are of one class, so there is nothing to separate yet.";

/** @param {Run} run */
export const hasOneClass = ({ setup }) => new Set(setup.data.points?.map(({ label }) => label)).size === 1;

export const proofOf = resource(
  /** @returns {Promise<Proof>} */
  (signal, /** @type {Run} */ run) => run.trace.read("/separability", {}, signal),
);

/** @param {Run} run */
const shapeOf = ({ axes }) => (axes && !axes.encode ? "straight line" : "hyperplane over the model's features");

/** @param {Run} run */
const sidesOf = ({ model, label }) => (model.classes.length > 2 ? `class ${label} from the rest` : "these classes");

/** @param {Run} run */
const isCurved = ({ model }) => model.hyperplanes[0].weights === null;

/**
 * @param {string} text
 * @param {Child[]} buttons
 */
const tip = (text, ...buttons) => h("div.advice", h("p", text), buttons.some(Boolean) && h("div.row", buttons));

/** @param {Run} run */
function moreEpochs({ model }) {
  const epochs = Math.max(100, 10 * model.options.max_epochs);
  return button(`Allow ${count(epochs)} epochs`, () => setOption("max_epochs", epochs));
}

/** @param {Run} run */
function adviceIfInseparable(run) {
  const { model } = run;
  const { algorithm, options, classes, training } = model;
  const start = `No ${shapeOf(run)} can separate ${sidesOf(run)}`;
  if (training.accuracy === 1) {
    return tip(
      `${start}, but ${isCurved(run) ? "the kernel's curved boundary does" : "together the classes' scores do"}.`,
    );
  }
  if (isCurved(run)) {
    const tryRbf = button("Try the rbf kernel", () => setOption("kernel", { name: "rbf" }));
    const next = options.kernel.name === "rbf" ? training.stop_reason === "max_epochs" && moreEpochs(run) : tryRbf;
    return tip(`${start}, and this kernel has not managed it either.`, next);
  }
  const canJoin = classes.length > 2 && options.multiclass === "one_vs_rest";
  const neverStops =
    STOP_WHEN_SEPARATED.includes(algorithm) && algorithm !== "ho_kashyap" ? ", so the mistakes never end" : "";
  return tip(
    `${start}${neverStops}. A kernel lets the boundary bend.`,
    button("Try a kernel", () => chooseAlgorithm("dual_perceptron", { kernel: { name: "rbf" } })),
    canJoin && button("Train the classes together", () => setOption("multiclass", "joint")),
    !canJoin && algorithm === "perceptron" && button("Keep the best line", () => chooseAlgorithm("pocket")),
  );
}

/** @param {Run} run */
function adviceIfSeparable(run) {
  const { model, label } = run;
  const { algorithm, options, training } = model;
  const start = `A ${shapeOf(run)} can separate ${sidesOf(run)}`;
  if (!STOP_WHEN_SEPARATED.includes(algorithm)) {
    if (training.accuracy === 1 || model.classes.length > 2 || !run.setup.data.points) return null;
    if (run.axes?.encode) return null; // The proof is about this model's curves, which a perceptron does not have.
    if (algorithm === "svm" && options.c < HARD_MARGIN_C) {
      const harden = button("Make the margin hard", () => setOption("c", HARD_MARGIN_C));
      return tip(`${start}, but at c = ${number(options.c)} a mistake costs less than a narrower margin.`, harden);
    }
    const perceptron = button("Try the perceptron", () => chooseAlgorithm("perceptron"));
    return tip(`${start}, but this algorithm lowers a loss, and that is not the number of mistakes.`, perceptron);
  }
  if (model.hyperplanes.find((plane) => plane.label === label)?.stop_reason !== "max_epochs") return null;
  const standardise =
    !options.standardize && algorithm !== "ho_kashyap" && button("Standardize", () => setOption("standardize", true));
  return tip(`${start}, but the run ended before it found one.`, moreEpochs(run), standardise);
}

/** @param {Run} run */
export function advice(run) {
  const { model, setup } = run;
  const absent = setup.data.points ? model.classes.filter((label) => !run.rows.some((row) => row.label === label)) : [];
  if (absent.length)
    return tip(
      `There is no point of class ${list(absent, 5, String, " or ")} yet. Choose it above the plot, and click.`,
    );
  if (model.warnings.some(({ code }) => code === "diverged")) {
    const reset = button("Use the usual learning rate", () => setOption("learning_rate", undefined));
    return tip("The updates overshoot, so the error has grown.", reset);
  }
  const separable = proofOf(run).value?.separable;
  if (separable == null) return null;
  return separable ? adviceIfSeparable(run) : adviceIfInseparable(run);
}

/**
 * @param {Run} run
 * @param {Proof} proof
 */
function verdict(run, { separable, margin, mistake_bound: bound, witness }) {
  if (separable === null) return h("p", h("strong", "Not decided."), " No proof was found in the time allowed.");
  const scope = run.model.classes.length > 2 && note("This is one class against the rest.");
  if (witness) {
    return [
      h("p", h("strong", "No."), ` There is no ${shapeOf(run)} that separates ${sidesOf(run)}.`),
      h(
        "p",
        `Rows ${list(witness.rows, 20)} prove it: a mix of those on one side is also a mix of those on the other.`,
      ),
      note("They have dashed boxes on the plot."),
      scope,
    ];
  }
  return [
    h("p", h("strong", "Yes."), ` There is a ${shapeOf(run)} that separates ${sidesOf(run)}.`),
    margin !== undefined && h("p", `The widest margin found is ${number(margin)}.`),
    bound !== undefined &&
      h("p", `By Novikoff's theorem, a plain perceptron makes at most ${number(Math.floor(bound + 1e-6))} updates.`),
    scope,
  ];
}

/** @param {Run} run */
export function verdictCard(run) {
  return card(
    "verdict",
    "Is it separable?",
    hasOneClass(run) ? h("p", ONE_CLASS) : awaited(proofOf(run), (proof) => verdict(run, proof)),
  );
}
