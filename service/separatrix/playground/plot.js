// The rows and the boundary at one step. For a model without two axes of its own, the score is the horizontal axis.

import { curved, normal, straight } from "./boundary.js";
import { chart, classColour, colour, line, shape } from "./canvas.js";
import { directionFinder, dot, inTrainingUnits, scorer, standardised } from "./geometry.js";

function range(values, padding) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = (high - low) * padding || 1 + Math.abs(high) / 10;
  return [low - margin, high + margin];
}

/** Ranges for two axes. A few points keep the origin in view, as a textbook would. */
export function frameOf(points) {
  return [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const isNear = points.length < 10 && Math.max(...values.map(Math.abs)) < 10;
    return range(isNear ? [0, ...values] : values, isNear ? 0.25 : 0.12);
  });
}

/** Returns the chart, so that a click can be turned back into values. */
export function drawPlot(canvas, view) {
  const { model, step, rows, axes, witness } = view;
  const g = scorer(view, step);
  const isFlat = Boolean(axes);
  const place = isFlat ? (row) => axes.place(row.x) : projection(view, g);
  const loose = step.x && [{ x: step.x, index: step.rows[0] }];
  const [points, ringed, boxed] = [rows, loose ?? rows.filter(among(step.rows)), witness].map((some) => some.map(place));
  const all = [...points, ...ringed, ...boxed];
  const frame = isFlat ? view.frame : [range([0, ...all.map((p) => p[0])], 0.06), range(all.map((p) => p[1]), 0.06)];
  const ratio = (frame[0][1] - frame[0][0]) / (frame[1][1] - frame[1][0]);
  const titles = isFlat ? axes.titles : ["Score g(x)", model.features.length > 1 ? "Main remaining direction" : "Row"];
  const page = chart(canvas, ...frame, { titles, sameScale: isFlat && ratio < 4 && ratio > 1 / 4 });
  const { pen, box, toPixel } = page;
  pen.beginPath();
  pen.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
  pen.clip();
  if (g) drawBoundaries(page, view, g, isFlat);
  drawRows(pen, view, points.map(toPixel));
  Object.assign(pen, { strokeStyle: colour("ink"), lineWidth: 2 });
  for (const point of ringed) {
    pen.beginPath();
    pen.arc(...toPixel(point), ringed.length > 5 ? 9 : 14, 0, 2 * Math.PI);
    pen.stroke();
  }
  for (const [x, y] of boxed.map(toPixel)) {
    line(pen, [[x - 10, y - 10], [x + 10, y - 10], [x + 10, y + 10], [x - 10, y + 10], [x - 10, y - 10]], { lineWidth: 1.5, dash: [3, 2] });
  }
  if (view.cursor) {
    const [x, y] = view.cursor;
    for (const ends of [[[x - 12, y], [x + 12, y]], [[x, y - 12], [x, y + 12]]]) line(pen, ends, { strokeStyle: colour("accent") });
  }
  return page;
}

function among(indices) {
  const wanted = new Set(indices);
  return (row) => wanted.has(row.index);
}

function projection(view, g) {
  const { model, rows, step } = view;
  if (model.features.length === 1) return (row) => [g?.(row.x) ?? 0, row.index];
  view.findDirection ??= directionFinder(rows.map((row) => standardised(model, row.x)));
  const direction = view.findDirection(inTrainingUnits(model, step).weights ?? model.features.map(() => 0));
  return (row) => [g?.(row.x) ?? 0, dot(standardised(model, row.x), direction)];
}

function drawBoundaries(page, view, g, isFlat) {
  const { model, label, step, before, axes } = view;
  const [solid, tint] = [{ strokeStyle: colour("ink"), lineWidth: 2 }, colour(classColour(model.classes.indexOf(label)))];
  if (!isFlat) return void straight(page, ([score]) => score, solid, tint);
  if (axes.encode) return curved(page, (point) => g(axes.encode(point)), solid, tint);
  if (!step.weights) return curved(page, g, solid, tint);
  if (step.step) straight(page, scorer(view, before), { strokeStyle: colour("faint"), dash: [5, 5] });
  if (step.kept) {
    const kept = step.step === view.trace.total ? model.hyperplanes.find((plane) => plane.label === label) : step.kept;
    straight(page, scorer(view, kept), { strokeStyle: colour("accent"), lineWidth: 3, lineCap: "round", dash: [0, 7] });
  }
  normal(page, straight(page, g, solid, tint), step.weights);
}

function drawRows(pen, { model, rows, step, total }, pixels) {
  const usual = rows.length > 300 ? 3 : rows.length > 20 ? 5 : 7;
  const alpha = model.algorithm === "dual_perceptron" && rows.length === total && (step.alpha ?? []);
  const largest = alpha && Math.max(...model.hyperplanes.flatMap((plane) => plane.alpha), Number.MIN_VALUE);
  const marks = new Map(model.classes.map((label, at) => [label, [new Path2D(shape(at)), colour(classColour(at))]]));
  pen.strokeStyle = colour("card");
  rows.forEach((row, i) => {
    const size = alpha ? usual * (0.6 + 1.6 * Math.sqrt((alpha[i] ?? 0) / largest)) : usual;
    const [path, fillStyle] = marks.get(row.label);
    pen.save();
    pen.translate(...pixels[i]);
    pen.scale(size, size);
    Object.assign(pen, { fillStyle, lineWidth: 1.5 / size }).stroke(path);
    pen.fill(path);
    pen.restore();
  });
}
