// The small pieces that every panel is made of.

/** @import { Child, Children, Properties } from "../core/dom.js" */
/** @import { Answer, Fit, Notice } from "../types.js" */
import { h } from "../core/dom.js";
import { inPageWords } from "./wording.js";

const STAGES = {
  opening: "Opening the model…",
  uploading: "Uploading…",
  queued: "Waiting for its turn…",
  training: "Training…",
  retrying: "The server does not answer. Trying again…",
  cancelled: "Training was cancelled.",
  failed: "There is no model.",
};

/** @param {Children} children */
export const note = (...children) => h("p.note", children);

/**
 * @param {Child} text
 * @param {() => unknown} onclick
 * @param {Properties} properties
 */
export const button = (text, onclick, properties = {}) => h("button", { type: "button", onclick, ...properties }, text);

/**
 * @param {string} id
 * @param {Child} title
 * @param {Children} children
 */
export function card(id, title, ...children) {
  const heading = h("h2", { id: `${id}-title` }, title);
  return h("section.card", { id, key: id, "aria-labelledby": `${id}-title` }, heading, children);
}

/**
 * @param {string} text
 * @param {Child} control
 * @param {Properties} properties
 */
export const field = (text, control, properties = {}) =>
  h("label.field", { key: text, ...properties }, h("span", text), control);

/**
 * @param {(string | string[])[]} choices Each is a value, or a value and its text.
 * @param {string} value
 * @param {(value: string) => unknown} choose
 * @param {Properties} properties
 */
export function select(choices, value, choose, properties = {}) {
  const options = choices.map((choice) => [choice].flat()).map((each) => h("option", { value: each[0] }, each.at(-1)));
  return h("select", { value, onchange: (event) => choose(event.currentTarget.value), ...properties }, options);
}

/**
 * @param {Child} text
 * @param {(file: File) => unknown} choose
 */
export function filePicker(text, choose, look = "button") {
  const input = h("input.unseen", {
    type: "file",
    onchange({ currentTarget }) {
      const file = currentTarget.files?.[0];
      currentTarget.value = ""; // The same file can then be chosen again.
      if (file) choose(file);
    },
  });
  return h(`label.${look}`, input, text);
}

/**
 * A picker that also takes a dropped file, which the page would otherwise open as a new table.
 * @param {string} text
 * @param {(file: File) => unknown} choose
 */
export function dropZone(text, choose) {
  /** @param {DragEvent} event */
  function ondrop(event) {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    choose(file);
  }
  return h("div", { ondrop }, filePicker(h("strong", text), choose, "drop"));
}

/**
 * A box that scrolls, also by keyboard.
 * @param {string} name
 * @param {Children} children
 */
export const scroller = (name, ...children) =>
  h("div.scroll", { tabindex: 0, role: "group", "aria-label": name }, children);

/**
 * @param {Children} headings
 * @param {Child} rows
 */
export function table(headings, rows) {
  const cells = headings.map((heading) => h("th", { scope: "col" }, heading));
  return h("table", h("thead", h("tr", cells)), h("tbody", rows));
}

/**
 * @param {string} name
 * @param {string} value
 * @param {Child} [detail]
 */
export const figure = (name, value, detail) =>
  h("div.figure", h("dt", name), h("dd", h("strong", value), detail && h("span.note", " ", detail)));

/**
 * @param {string} message
 * @param {Child} [remedy]
 */
export const problem = (message, remedy) => h("div.problem", { role: "alert" }, h("p", inPageWords(message)), remedy);

/** @param {Notice[]} notices */
export const warnings = (notices) => notices.map(({ message }) => h("p.warning", inPageWords(message)));

/**
 * Draws an answer, or else that it is awaited or has failed.
 * @template T
 * @param {Answer<T>} answer
 * @param {(value: T) => Child} draw
 */
export function awaited({ value, error, retry }, draw, waiting = "Working…") {
  if (error) return problem(error.message, button("Try again", retry));
  return value === undefined ? h("p.note.slow", waiting) : draw(value);
}

/** @param {Fit} fit */
export const stageOf = ({ stage }) => STAGES[stage];

/**
 * @param {Fit} fit
 * @param {() => void} cancel
 */
export function progress(fit, cancel) {
  return h(
    "div.working",
    h("p", { role: "status" }, stageOf(fit)),
    h("progress", { "aria-label": "Progress", value: fit.progress || undefined }),
    button("Cancel", cancel),
  );
}

/**
 * Gives the focus to an element that has replaced the one which had it.
 * @param {HTMLElement} element
 */
export function takeLostFocus(element) {
  if (document.activeElement === document.body) element.focus({ preventScroll: true });
}

/**
 * Returns a listener for a form that the page handles itself.
 * @param {() => unknown} action
 */
export const submitted = (action) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  action();
};

/**
 * @param {string} id
 * @param {string} title
 * @param {(element: HTMLDialogElement) => unknown} closed
 * @param {Children} children
 */
export function dialog(id, title, closed, ...children) {
  const properties = {
    id,
    key: id,
    "aria-labelledby": `${id}-title`,
    mounted: (/** @type {HTMLElement} */ element) => /** @type {HTMLDialogElement} */ (element).showModal(),
    onclose: (/** @type {Event} */ event) => closed(/** @type {HTMLDialogElement} */ (event.target)),
  };
  return h("dialog", properties, h("form", { method: "dialog" }, h("h2", { id: `${id}-title` }, title), children));
}
