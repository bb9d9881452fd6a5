// Play, pause, step and scrub. While one step is being loaded, only the latest wish is remembered.

/** @import { Run } from "../types.js" */
import { h } from "../core/dom.js";
import { asError } from "../core/tasks.js";
import { state, update } from "../state.js";
import { select } from "../ui/widgets.js";
import { clamp } from "./geometry.js";

const { learn } = state;
const LONGEST_STRIDE = 30;
const SPEEDS = [
  ["slow", "Slow"],
  ["fast", "Fast"],
  ["whole", "All in 10 s"],
];

/** @type {Run | null} */
let loadingFor = null;
let frame = 0;

/** @param {number} wanted */
async function goTo(wanted) {
  const { run } = learn;
  if (!run) return;
  update(learn, { position: clamp(wanted, 0, run.trace.total) });
  if (loadingFor === run) return;
  loadingFor = run;
  try {
    while (learn.run === run && learn.moment && learn.moment.step.step !== learn.position) {
      const isJump = Math.abs(learn.position - learn.moment.step.step) > LONGEST_STRIDE;
      const moment = await run.trace.at(learn.position, isJump);
      if (learn.run === run) update(learn, { moment });
    }
  } catch (error) {
    if (learn.run !== run) return;
    update(learn, { isPlaying: false, position: learn.moment?.step.step ?? 0 });
    update(state, { notice: asError(error).message });
  } finally {
    if (loadingFor === run) loadingFor = null;
  }
}

export const pause = () => update(learn, { isPlaying: false });

/** @param {number} position */
export function stopAt(position) {
  pause();
  goTo(position);
}

function play() {
  const total = learn.run?.trace.total ?? 0;
  if (learn.position === total) goTo(0);
  update(learn, { isPlaying: true });
  let exact = learn.position;
  let then = performance.now();

  /** @param {number} now */
  function tick(now) {
    if (!learn.isPlaying) return;
    const stepsPerSecond = { slow: 1.2, fast: 8 }[learn.speed] ?? total / 10;
    exact += (Math.max(0, now - then) / 1000) * stepsPerSecond;
    then = now;
    if (Math.floor(exact) > learn.position) goTo(Math.floor(exact));
    if (learn.position === total) pause();
    else frame = requestAnimationFrame(tick);
  }
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(tick);
}

export function player() {
  const total = learn.run?.trace.total ?? 0;
  const disabled = !total;

  /**
   * @param {string} name
   * @param {string} d
   * @param {() => number} where
   */
  function mover(name, d, where) {
    const properties = { type: "button", "aria-label": name, title: name, disabled, onclick: () => stopAt(where()) };
    return h("button.square", properties, h("svg.icon", { viewBox: "0 0 16 16" }, h("path", { d })));
  }
  const toggle = { id: "play", type: "button", disabled, onclick: learn.isPlaying ? pause : play };
  return h(
    "div.player",
    { role: "group", "aria-label": "Player" },
    mover("Go to the start", "M3 3h2v10H3zM13 3v10L6 8z", () => 0),
    mover("Previous step", "M10 2l1.5 1.5L7 8l4.5 4.5L10 14 4 8z", () => learn.position - 1),
    h("button.primary", toggle, learn.isPlaying ? "Pause" : "Play"),
    mover("Next step", "M6 2L4.5 3.5 9 8l-4.5 4.5L6 14l6-6z", () => learn.position + 1),
    mover("Go to the end", "M11 3h2v10h-2zM3 3v10l7-5z", () => total),
    select(SPEEDS, learn.speed, (speed) => update(learn, { speed }), { "aria-label": "Speed", disabled }),
    h("input", {
      id: "scrubber",
      type: "range",
      "aria-label": "Step",
      min: 0,
      max: total,
      value: learn.position,
      disabled,
      oninput: (event) => stopAt(event.currentTarget.valueAsNumber),
    }),
  );
}
