// The Learn view: the points, the player and the sums of each step, together on one screen.

import { h } from "../core/dom.js";
import { isUnderWay } from "../service/jobs.js";
import { state } from "../state.js";
import { algorithmField, optionFields, schemaOf } from "../ui/options-form.js";
import { curlCard } from "../ui/sharing.js";
import { button, card, field, note, problem, progress, select, stageOf, submitted } from "../ui/widgets.js";
import { cancel, chooseAlgorithm, chooseHyperplane, chooseSample, setOption, trainAndKeep } from "./actions.js";
import { curveCard } from "./curve.js";
import { handoutCard } from "./handout.js";
import { plotKey } from "./inspector.js";
import { outcomeCard } from "./outcome.js";
import { SAMPLES } from "./samples.js";
import { stage } from "./stage.js";
import { stepSums, stepTitle } from "./sums/step.js";
import { verdictCard } from "./verdict.js";

const { learn } = state;

function samples() {
  const { data } = learn.setup;
  const buttons = SAMPLES.map((each) =>
    button(each.sample, () => chooseSample(each), {
      "aria-pressed": data.points !== null && data.sample === each.sample,
    }),
  );
  return card(
    "samples",
    "Samples",
    h("div.choices", buttons),
    !data.points && note("These are a stored model's rows."),
  );
}

function settings() {
  const { data, algorithm, options } = learn.setup;
  return h(
    "form.card.settings",
    { "aria-label": "Algorithm and options", onsubmit: submitted(trainAndKeep) },
    algorithmField(algorithm, chooseAlgorithm),
    h("div.fields", { key: algorithm }, optionFields(schemaOf(algorithm), options, setOption)),
    h("button.primary", { id: "train", disabled: data.points?.length === 0 }, "Train"),
  );
}

function withoutRun() {
  const { fit } = learn;
  if (!fit) return note("There are no points yet. Click the plot to add some, or choose a sample.");
  if (isUnderWay(fit)) return h("div.slow", fit.stage === "opening" ? note(stageOf(fit)) : progress(fit, cancel));
  const again = h("div.row", button("Try again", trainAndKeep));
  return fit.error ? problem(fit.error.message, again) : [h("p", { role: "status" }, stageOf(fit)), again];
}

function stepCard() {
  const { run, moment, isPlaying } = learn;
  if (!run || !moment) return card("step", "The update", withoutRun());
  const labels = run.model.hyperplanes.map(({ label }) => String(label));
  return card(
    "step",
    stepTitle(run, moment),
    labels.length > 1 && h("div.inline", field("Line of class", select(labels, String(run.label), chooseHyperplane))),
    learn.fit?.error && problem(learn.fit.error.message),
    h("div.update", { id: "update", "aria-live": isPlaying ? "off" : "polite" }, stepSums(run, moment)),
    h("p.note.phone-key", plotKey(run, moment)),
  );
}

export function learnView() {
  const { setup, run, moment } = learn;
  return h(
    "div.learn",
    { "data-algorithm": setup.algorithm },
    h("div.choosing", samples(), settings()),
    stage(),
    h("div.story", stepCard(), run && moment && [outcomeCard(run), curveCard(run, moment)]),
    h("div.more", run && moment && [verdictCard(run), handoutCard(run, moment), curlCard(run.model, run.request)]),
  );
}
