// The Learn view: the points, the player and the sums of each step, together on one screen.

import { h } from "../core/dom.js";
import { isUnderWay } from "../service/jobs.js";
import { state } from "../state.js";
import { curlCard } from "../ui/sharing.js";
import { button, card, field, note, problem, progress, select, stageOf } from "../ui/widgets.js";
import { labelOf } from "../ui/wording.js";
import { cancel, chooseHyperplane, chooseSample, trainAndKeep } from "./actions.js";
import { comparisonCard } from "./comparison.js";
import { curveCard } from "./curve.js";
import { handoutCard } from "./handout.js";
import { plotKey } from "./inspector.js";
import { outcomeCard } from "./outcome.js";
import { openPointTable, pointTable } from "./point-table.js";
import { SAMPLES } from "./samples.js";
import { refusal, settings } from "./settings.js";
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
    h("div.choices", button("Type points…", openPointTable, { id: "type-points" }), buttons),
    !data.points && note("These are a stored model's rows."),
  );
}

function withoutRun() {
  const { fit } = learn;
  if (!fit) return note("There are no points yet. Click the plot to add some, or choose a sample.");
  if (isUnderWay(fit)) return h("div.slow", fit.stage === "opening" ? note(stageOf(fit)) : progress(fit, cancel));
  const refused = refusal();
  if (refused) return note(`There is no run until “${labelOf(refused.name)}” is put right.`);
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
    pointTable(),
    h("div.beside", setup.data.points && comparisonCard(run)),
    h("div.more", run && moment && [verdictCard(run), handoutCard(run, moment), curlCard(run.model, run.request)]),
  );
}
