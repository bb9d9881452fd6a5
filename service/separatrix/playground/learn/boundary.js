// A boundary on a chart: a straight one with its normal, or a curved one.

/** @import { Chart } from "../ui/chart.js" */
import { h } from "../core/dom.js";
import { line, pathOf } from "../ui/chart.js";

/** @typedef {(at: number[]) => number} Score */

// The score of a curved boundary is worked out on a grid, whose lines are this many pixels apart.
const CELL = 8;

/** @param {Chart["box"]} box */
const corners = ({ left, top, right, bottom }) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];

/**
 * Returns the part of a polygon where the score is positive, and the places where its edges cross the boundary.
 * @param {number[][]} polygon
 * @param {number[]} scores The score at each corner.
 */
function cut(polygon, scores) {
  /** @type {number[][]} */
  const inside = [];
  /** @type {number[][]} */
  const crossings = [];
  polygon.forEach((corner, at) => {
    const next = (at + 1) % polygon.length;
    if (scores[at] > 0) inside.push(corner);
    if (scores[at] > 0 === scores[next] > 0) return;
    const share = scores[at] / (scores[at] - scores[next]);
    const crossing = corner.map((value, axis) => value + share * (polygon[next][axis] - value));
    crossings.push(crossing);
    inside.push(crossing);
  });
  return { inside, crossings };
}

/**
 * @param {Chart} chart
 * @param {Score} g A linear score.
 */
export function halfPlane({ box, toValue }, g) {
  const polygon = corners(box);
  return cut(
    polygon,
    polygon.map((corner) => g(toValue(corner))),
  );
}

/**
 * @param {number[][][]} polygons
 * @param {string} fill
 */
export const shade = (polygons, fill) => h("path.shade", { d: polygons.map(pathOf).join(""), style: { fill } });

/**
 * Draws w as an arrow from the line, at right angles to it as it is drawn.
 * @param {Chart} chart
 * @param {number[][]} ends
 * @param {number[]} weights
 */
export function normal({ scales }, [from, to], weights) {
  if (!to) return null;
  const angle = Math.atan2(-weights[1] / scales[1], weights[0] / scales[0]);
  const [x, y] = from.map((value, axis) => 0.7 * value + 0.3 * to[axis]);
  const transform = `translate(${x} ${y}) rotate(${(180 * angle) / Math.PI})`;
  return [
    h("path.normal", { d: "M0 0H40M33-4L40 0 33 4", transform }),
    h("text.name", { x: x + 50 * Math.cos(angle), y: y + 4 + 50 * Math.sin(angle), "text-anchor": "middle" }, "w"),
  ];
}

/**
 * Draws any boundary, by marching squares.
 * @param {Chart} chart
 * @param {Score} g
 * @param {string} fill The colour of the positive side.
 */
export function curved({ box, toValue }, g, fill) {
  /**
   * @param {number} from
   * @param {number} to
   */
  const lines = (from, to) => Array.from({ length: Math.ceil((to - from) / CELL) + 1 }, (_, at) => from + at * CELL);
  const xs = lines(box.left, box.right);
  const ys = lines(box.top, box.bottom);
  const grid = xs.map((x) => ys.map((y) => g(toValue([x, y]))));
  const cells = xs.slice(1).flatMap((right, i) =>
    ys.slice(1).map((bottom, j) => {
      const scores = [grid[i][j], grid[i + 1][j], grid[i + 1][j + 1], grid[i][j + 1]];
      return cut(corners({ left: xs[i], top: ys[j], right, bottom }), scores);
    }),
  );
  const pieces = cells.flatMap(({ crossings }) => [crossings.slice(0, 2), crossings.slice(2)]);
  const inside = cells.map((cell) => cell.inside);
  return [shade(inside, fill), h("path.boundary", { d: pieces.map(pathOf).join("") })];
}

/**
 * @param {Chart} chart
 * @param {Score} g A linear score.
 * @param {string} look
 */
export const straight = (chart, g, look) => line(look, halfPlane(chart, g).crossings);
