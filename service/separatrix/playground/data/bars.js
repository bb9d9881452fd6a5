// Lists of bars, for values that have a name.

/** @import { Child } from "../core/dom.js" */
/** @import { Estimate } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, signed } from "../core/format.js";

/**
 * @param {string} look
 * @param {number[]} ends Where the mark starts and ends, as shares of its track.
 */
function span(look, ends) {
  const [from, to] = ends.map((end) => 100 * Math.min(1, Math.max(0, end)));
  return h(`span.${look}`, { style: { left: `${Math.min(from, to)}%`, width: `${Math.abs(to - from)}%` } });
}

/**
 * @param {Child} name
 * @param {Child} marks
 * @param {string} text
 * @param {string} [title]
 */
const bar = (name, marks, text, title) =>
  h("li", { title }, h("span.name", name), h("span.track", marks), h("span.amount", text));

/** @param {Estimate} estimate */
export const intervalText = ({ lower, upper }) =>
  lower === undefined || upper === undefined ? undefined : `95% interval: ${signed(lower)} to ${signed(upper)}`;

/**
 * Draws each effect from a middle line: to the right if it raises the score, and to the left if it lowers it.
 * @param {(Estimate & { name: Child })[]} entries
 * @param {number} scale The effect that reaches the end of the track.
 */
export function effectBars(entries, scale) {
  const place = (/** @type {number} */ effect) => 0.5 + effect / (2 * scale || 1);
  const bars = entries.map((entry) => {
    const { name, effect, lower, upper } = entry;
    const whisker = lower !== undefined && upper !== undefined && span("whisker", [lower, upper].map(place));
    const marks = [span(effect > 0 ? "raises" : "lowers", [0, effect].map(place)), whisker];
    return bar(name, marks, signed(effect), intervalText(entry));
  });
  return h("ul.bars.centred", bars);
}

/** @param {{ name: Child, share: number, text: string }[]} entries */
export function shareBars(entries) {
  const bars = entries.map(({ name, share, text }) => bar(name, span("plain", [0, share]), text));
  return h("ul.bars", bars);
}

/**
 * The brackets keep a name that is a number from running into the count.
 * @param {string} name
 * @param {number} rows
 */
export const withRows = (name, rows) => [`${name} `, h("small.size", `(${counted(rows, "row")})`)];

/**
 * Says what the two colours of effects mean.
 * @param {string} raised
 * @param {string} lowered
 */
export const effectKey = (raised, lowered) =>
  h("p.note.effect-key", h("span.lowers", lowered), h("span.raises", raised));
