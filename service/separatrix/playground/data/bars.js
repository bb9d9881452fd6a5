// Lists of bars, for values that have a name.

/** @import { Child } from "../core/dom.js" */
import { h } from "../core/dom.js";
import { counted, signed } from "../core/format.js";

/**
 * @param {Child} name
 * @param {string} look
 * @param {number[]} ends Where the bar starts and ends, as shares of its track.
 * @param {string} text
 */
function bar(name, look, ends, text) {
  const style = { left: `${100 * Math.min(...ends)}%`, width: `${100 * Math.abs(ends[1] - ends[0])}%` };
  return h("li", h("span.name", name), h("span.track", h(`span.${look}`, { style })), h("span.amount", text));
}

/**
 * Draws each effect from a middle line: to the right if it raises the score, and to the left if it lowers it.
 * @param {{ name: Child, effect: number }[]} entries
 * @param {number} scale The effect that reaches the end of the track.
 */
export function effectBars(entries, scale) {
  const bars = entries.map(({ name, effect }) =>
    bar(name, effect > 0 ? "raises" : "lowers", [0.5, 0.5 + effect / (2 * scale || 1)], signed(effect)),
  );
  return h("ul.bars.centred", bars);
}

/** @param {{ name: Child, share: number, text: string }[]} entries */
export function shareBars(entries) {
  const bars = entries.map(({ name, share, text }) => bar(name, "plain", [0, share], text));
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
