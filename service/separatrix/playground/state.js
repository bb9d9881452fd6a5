// The one state that the whole page is drawn from.

/** @import { State } from "./types.js" */
import { NO_CHOICES } from "./data/choices.js";
import { FIRST_SETUP } from "./learn/samples.js";

/** @type {State} */
export const state = {
  view: null,
  algorithms: [],
  failure: null,
  notice: null,
  copied: null,
  isDropping: false,
  opening: null,
  keyRequest: null,
  library: null,
  answers: new Map(),
  learn: {
    setup: FIRST_SETUP,
    undo: [],
    fit: null,
    run: null,
    moment: null,
    label: null,
    draft: null,
    position: 0,
    isPlaying: false,
    speed: "slow",
    tool: 1,
    selected: null,
    cursor: null,
    drag: null,
    plotSize: null,
    typed: null,
    versus: "",
    versusStep: Infinity,
  },
  data: { source: null, choices: NO_CHOICES, request: null, isEditing: false, fit: null, result: null },
};

let draw = () => {};
let isDrawDue = false;

/** @param {() => void} listener */
export function onUpdate(listener) {
  draw = listener;
}

/**
 * Changes a part of the state. The page is drawn once for all the changes that are made together.
 * @template {object} T
 * @param {T} part
 * @param {Partial<T>} changes
 */
export function update(part, changes) {
  Object.assign(part, changes);
  if (isDrawDue) return;
  isDrawDue = true;
  queueMicrotask(() => {
    isDrawDue = false;
    draw();
  });
}
