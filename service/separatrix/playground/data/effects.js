// What each column does to the score, as a picture.

/** @import { Estimate, Label, Model, Result, Term } from "../types.js" */
import { h } from "../core/dom.js";
import { count, counted, largest, number, signed } from "../core/format.js";
import { memo } from "../core/memo.js";
import { resource } from "../core/resource.js";
import { call, modelPath } from "../service/api.js";
import { update } from "../state.js";
import { chart, circle, line, picture } from "../ui/chart.js";
import { awaited, button, card, field, note, scroller, select, table } from "../ui/widgets.js";
import { TERMS_AT_ONCE } from "./actions.js";
import { effectBars, effectKey, intervalText, withRows } from "./bars.js";
import { CYCLES, sidesOf } from "./calendar.js";
import { compressedTails } from "./tails.js";

const SIZE = { width: 320, height: 170 };
const MOST_CATEGORIES = 8;
const MOST_WORDS = 16;
// A pair with a longer side than this has no room for numbers, and shows only colours.
const MOST_NUMBERS_ACROSS = 12;
// An interval may widen a scale by this factor, and is cut off beyond that.
const ROOM_FOR_INTERVALS = 1.4;

const effectsOf = resource(
  /** @returns {Promise<{ terms: Term[] }>} */
  (signal, /** @type {Result} */ { model }, /** @type {Label} */ label) =>
    call(modelPath(model.id, "/effects"), { query: { label }, signal }),
);

/** @param {unknown} value */
const valueText = (value) => (typeof value === "number" ? number(value) : String(value));

/**
 * Returns the texts of the colour key.
 * @param {Model} model
 * @param {Label} label
 */
export function directions({ classes }, label) {
  const other = classes.length === 2 ? `towards “${classes.find((each) => each !== label)}”` : `away from “${label}”`;
  return effectKey(`towards “${label}”`, other);
}

/**
 * Returns the corners of a line or a curve, and of its band. A weekday's effect holds for the whole day. A line turns
 * about the mean, where its band closes.
 * @param {Term} term
 * @param {number[]} xs
 * @returns {(Estimate & { x: number })[]}
 */
function outline({ kind, period, points }, xs) {
  const shifts = period === "week" ? [-0.5, 0.5] : [0];
  const corners = points.flatMap((point, at) => shifts.map((shift) => ({ ...point, x: xs[at] + shift })));
  const [first, last] = points.map(({ effect }) => effect);
  if (kind !== "line" || points[0].lower === undefined || !(first * last < 0)) return corners;
  const x = xs[0] + ((xs[1] - xs[0]) * first) / (first - last);
  return [corners[0], { x, effect: 0, lower: 0, upper: 0 }, corners[1]];
}

/** @param {ReturnType<typeof outline>} corners */
function band(corners) {
  const uppers = corners.flatMap(({ x, upper }) => (upper === undefined ? [] : [[x, upper]]));
  const lowers = corners.flatMap(({ x, lower }) => (lower === undefined ? [] : [[x, lower]]));
  return [...uppers, ...lowers.toReversed()];
}

/**
 * Returns the places of a curve's points, and the marks of its axis if they are no round numbers.
 * @param {Term} term
 * @returns {{ places: number[], ticks?: [number, string][], isCompressed?: boolean }}
 */
function axisOf({ period, points }) {
  const places = points.map(({ value, position }) => position ?? Number(value));
  if (period) return { places, ticks: CYCLES[period].ticks };
  if (points[0].position !== undefined) {
    return { places, ticks: [0, points.length - 1].map((at) => [places[at], String(points[at].value)]) };
  }
  const compressed = compressedTails(places);
  return compressed ? { ...compressed, isCompressed: true } : { places };
}

/**
 * @param {Term} term
 * @param {number} scale
 */
function curve(term, scale) {
  const { kind, period, points, empty } = term;
  const { places: xs, ticks: xTicks, isCompressed } = axisOf(term);
  const corners = outline(term, xs);
  const ends = [corners[0].x, corners[corners.length - 1].x];
  const plot = chart(SIZE, [ends, [-1.08 * scale, 1.08 * scale]], { xTicks });
  const pixels = points.map(({ effect }, at) => plot.toPixel([xs[at], effect]));
  // Many knots of equal weight get small dots, so that they do not hide the curve.
  const total = points.reduce((sum, { rows }) => sum + rows, 0);
  const most = Math.max(largest(points.map(({ rows }) => rows)), total / 12) || 1;
  const dots = kind !== "line" && points.map(({ rows }, at) => circle("dot", pixels[at], 3.2 * Math.sqrt(rows / most)));
  const { left, right, top, bottom } = plot.box;
  const half = { x: left, width: right - left, height: (bottom - top) / 2 };
  const sides = [h("rect.raises", { ...half, y: top }), h("rect.lowers", { ...half, y: top + half.height })];
  const series = corners.map(({ x, effect }) => plot.toPixel([x, effect]));
  const marks = [plot.clipped(line("band", band(corners).map(plot.toPixel))), line("series", series), dots];
  // A cycle ends where it began, so it is described by its lowest and highest points.
  const told = period ? points.toSorted((first, second) => first.effect - second.effect) : points;
  const [from, to] = [told[0], told[told.length - 1]].map(
    ({ value, effect }) => `${signed(effect)} at ${valueText(value)}`,
  );
  return [
    picture(SIZE, `The effect of ${sidesOf(term)[0]}, from ${from} to ${to}`, sides, plot.axes, marks),
    isCompressed && note("The axis is compressed in the tails."),
    empty?.rows ? note(`An empty cell: ${signed(empty.effect)}, in ${counted(empty.rows, "row")}.`) : null,
  ];
}

/**
 * Returns the categories or words that count for most, over all the rows.
 * @param {Term} term
 */
function leading({ kind, points }) {
  const reach = (/** @type {Term["points"][0]} */ { effect, rows }) => Math.abs(effect) * rows;
  return points
    .toSorted((first, second) => reach(second) - reach(first))
    .slice(0, kind === "words" ? MOST_WORDS : MOST_CATEGORIES);
}

/**
 * @param {Term} term
 * @param {number} scale
 */
function categories(term, scale) {
  const { kind, points, empty } = term;
  const isWords = kind === "words";
  const shown = leading(term);
  const all = empty?.rows ? [...shown, { value: "(empty)", effect: empty.effect, rows: empty.rows }] : shown;
  const entries = all
    .map((point) => ({ ...point, name: withRows(String(point.value), point.rows) }))
    .sort((first, second) => second.effect - first.effect);
  return [
    effectBars(entries, isWords ? reachOf(shown) : scale),
    isWords && note("Of the words with large weights, those that count for most. They have a scale of their own."),
    !isWords && points.length > shown.length && note(`And ${count(points.length - shown.length)} that matter less.`),
  ];
}

/** @param {Estimate} estimate */
const coversZero = ({ lower, upper }) => lower !== undefined && upper !== undefined && lower <= 0 && upper >= 0;

/**
 * @param {Term["points"][0]} point
 * @param {number} scale
 */
function cell(point, scale) {
  const { effect, rows } = point;
  const place = `${signed(effect)} at ${[point.value].flat().map(valueText).join(" and ")}`;
  const title = [place, counted(rows, "row"), intervalText(point)].filter(Boolean).join(", ");
  if (!rows || coversZero(point)) return h("td.unsure", { title }, signed(effect));
  const style = { "--share": String(Math.abs(effect) / scale) };
  return h(effect > 0 ? "td.raises" : "td.lowers", { style, title }, signed(effect));
}

/**
 * @param {Term} term
 * @param {number} scale
 */
function pair(term, scale) {
  const { points } = term;
  const names = sidesOf(term);
  const values = [0, 1].map((side) => [...new Set(points.map(({ value }) => [value].flat()[side]))]);
  const isDense = values.some(({ length }) => length > MOST_NUMBERS_ACROSS);
  const [down, across] = values[0].length > Math.max(MOST_NUMBERS_ACROSS, values[1].length) ? [1, 0] : [0, 1];
  const strides = [values[1].length, 1];
  const rows = values[down].map((value, row) => {
    const cells = values[across].map((_, at) => cell(points[row * strides[down] + at * strides[across]], scale));
    return h("tr", h("th", { scope: "row" }, valueText(value)), cells);
  });
  const headings = ["↓ →", ...values[across].map((value) => h("span", valueText(value)))];
  return [
    h(isDense ? "div.pair.dense" : "div.pair", scroller(names.join(" with "), table(headings, rows))),
    note(
      `${names[down]} runs down and ${names[across]} across. This adds to the effect of each alone.`,
      points.some((point) => !point.rows || coversZero(point)) && " Grey cells may be zero, or have no rows.",
    ),
  ];
}

/**
 * @param {Term} term
 * @returns {Estimate[]}
 */
function effectsShown(term) {
  const { kind, points, empty } = term;
  if (kind === "words") return [];
  if (kind === "pair") return points.filter(({ rows }) => rows).map(({ effect }) => ({ effect }));
  const shown = kind === "categories" ? leading(term) : points;
  return empty?.rows ? [...shown, empty] : shown;
}

/**
 * Returns a scale that holds every effect, and the intervals as far as they do not flatten the effects.
 * @param {Estimate[]} estimates
 */
function reachOf(estimates, least = 0) {
  const reach = Math.max(least, largest(estimates.map(({ effect }) => effect)));
  const widest = largest(estimates.flatMap(({ lower = 0, upper = 0 }) => [lower, upper]));
  return Math.max(reach, Math.min(widest, ROOM_FOR_INTERVALS * reach));
}

const termPictures = memo((/** @type {Term[]} */ terms, /** @type {number} */ amount) => {
  const shown = terms.slice(0, amount);
  // Bars share one scale, and so do pairs. A curve has its own, but never so fine that a small effect looks large.
  const least = 2 * largest(terms.map(({ importance }) => importance)) || 1;
  /** @param {Term} term */
  function scaleOf(term) {
    const alike = ["line", "curve", "calendar"].includes(term.kind)
      ? [term]
      : shown.filter(({ kind }) => kind === term.kind);
    return reachOf(alike.flatMap(effectsShown), least);
  }
  const pictures = shown.map((term) => {
    const draw = { pair, categories, words: categories }[term.kind] ?? curve;
    const importance = h("span.note", `typically ±${term.importance.toFixed(2)}`);
    return h(
      term.kind === "pair" ? "article.term.wide" : "article.term",
      h("div.row.spread", h("h3", sidesOf(term).join(" × ")), importance),
      draw(term, scaleOf(term)),
    );
  });
  return h("div.terms", pictures);
});

/** @param {Result} result */
export function effectsCard(result) {
  const { model, label, termsShown } = result;
  const title = "The effect of each column";
  if (!model.hyperplanes[0].weights)
    return card("effects", title, note("A nonlinear kernel has no effects by column."));

  const labels = model.hyperplanes.map((plane) => plane.label);
  const chooseLabel = (/** @type {string} */ text) =>
    update(result, { label: labels.find((each) => String(each) === text) });
  const unit = model.algorithm === "logistic" && labels.length === 1 ? "the log odds" : "the score";
  return card(
    "effects",
    title,
    note(
      `How a value moves ${unit} against a typical row, most important first. It is no proof of a cause.`,
      " Each curve has its own scale, and its dots show where the rows are.",
    ),
    h(
      "div.row.spread",
      labels.length > 1 &&
        h("div.inline", field("Effects on class", select(labels.map(String), String(label), chooseLabel))),
      directions(model, label),
    ),
    awaited(effectsOf(result, label), ({ terms }) => [
      terms.length
        ? termPictures(terms, termsShown)
        : h("p", "No column has an effect: every row gets the same score."),
      terms.some(({ points }) => points.some(intervalText)) && note("Bands and whiskers are 95% intervals."),
      terms.length > termsShown &&
        h(
          "div.row",
          button("Show more columns", () => update(result, { termsShown: termsShown + 2 * TERMS_AT_ONCE })),
          note(`${count(termsShown)} of ${count(terms.length)} are shown.`),
        ),
    ]),
  );
}
