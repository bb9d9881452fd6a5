// A boundary on a chart: a straight one with its normal, or a curved one.

import { colour, line } from "./canvas.js";

const CELL = 8; // Pixels between the places where the score of a curved boundary is worked out.

const corners = ({ left, top, right, bottom }) => [[left, top], [right, top], [right, bottom], [left, bottom]];

/** The part of a polygon where g ≥ 0, and the places where its edges cross g = 0. */
function cut(polygon, values) {
  const [inside, crossings] = [[], []];
  polygon.forEach((point, at) => {
    const next = (at + 1) % polygon.length;
    if (values[at] >= 0) inside.push(point);
    if (values[at] >= 0 === values[next] >= 0) return;
    const share = values[at] / (values[at] - values[next]);
    crossings.push(point.map((value, axis) => value + share * (polygon[next][axis] - value)));
    inside.push(crossings.at(-1));
  });
  return { inside, crossings };
}

function shade(pen, polygons, tint) {
  pen.save();
  Object.assign(pen, { fillStyle: tint, globalAlpha: 0.12 }).beginPath();
  for (const polygon of polygons) polygon.forEach((point, at) => (at ? pen.lineTo(...point) : pen.moveTo(...point)));
  pen.fill();
  pen.restore();
}

/** Draws g = 0 for a linear g, and returns its ends. With `tint`, the positive side is shaded. */
export function straight({ pen, box, toValue }, g, style, tint) {
  const { inside, crossings } = cut(corners(box), corners(box).map((corner) => g(toValue(corner))));
  if (tint) shade(pen, [inside], tint);
  line(pen, crossings, style);
  return crossings;
}

export function normal({ pen, scales }, [from, to], weights) {
  if (!to) return;
  const strokeStyle = (pen.fillStyle = colour("ink"));
  const angle = Math.atan2(-weights[1] / scales[1], weights[0] / scales[0]); // At right angles as drawn.
  const foot = from.map((value, axis) => (value + to[axis]) / 2);
  const along = (length, turn = 0, [x, y] = foot) => [x + length * Math.cos(angle + turn), y + length * Math.sin(angle + turn)];
  line(pen, [foot, along(44)], { strokeStyle, lineWidth: 1.5 });
  line(pen, [along(-8, 0.45, along(44)), along(44), along(-8, -0.45, along(44))], { strokeStyle, lineWidth: 1.5 });
  pen.fillText("w", ...along(54));
}

/** Marching squares. */
export function curved({ pen, box, toValue }, g, style, tint) {
  const marks = (from, to) => Array.from({ length: Math.ceil((to - from) / CELL) + 1 }, (_, at) => from + at * CELL);
  const [xs, ys] = [marks(box.left, box.right), marks(box.top, box.bottom)];
  const grid = xs.map((x) => ys.map((y) => g(toValue([x, y]))));
  const cells = xs.slice(1).flatMap((right, i) =>
    ys.slice(1).map((bottom, j) =>
      cut(corners({ left: xs[i], top: ys[j], right, bottom }), [grid[i][j], grid[i + 1][j], grid[i + 1][j + 1], grid[i][j + 1]]),
    ),
  );
  shade(pen, cells.map((cell) => cell.inside), tint);
  for (const { crossings } of cells) {
    for (let at = 0; at < crossings.length; at += 2) line(pen, crossings.slice(at, at + 2), { ...style, lineCap: "round" });
  }
}
