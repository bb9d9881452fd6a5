// Vectors, and where rows go on the plot.

/**
 * @param {number[]} first
 * @param {number[]} second
 */
export function dot(first, second) {
  let sum = 0;
  for (let j = 0; j < first.length; j++) sum += first[j] * second[j];
  return sum;
}

/**
 * @param {number[]} first
 * @param {number[]} second
 */
export function squaredDistance(first, second) {
  let sum = 0;
  for (let j = 0; j < first.length; j++) sum += (first[j] - second[j]) ** 2;
  return sum;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * @param {number[]} values
 * @param {number} padding The room on either side, as a share of the range.
 */
export function rangeOf(values, padding) {
  const low = Math.min(...values);
  const high = Math.max(...values);
  const margin = (high - low) * padding || 1 + Math.abs(high) / 10;
  return [low - margin, high + margin];
}

/**
 * Returns a range for each of two axes. A few points keep the origin in view, as a textbook would.
 * @param {number[][]} points
 */
export function frameOf(points) {
  return [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    const isNear = points.length < 10 && values.every((value) => Math.abs(value) < 10);
    return isNear ? rangeOf([0, ...values], 0.25) : rangeOf(values, 0.12);
  });
}

/**
 * Returns the frame after an edit. It stays still under the pointer, unless a far point has gone or come back.
 * @param {number[][]} frame
 * @param {number[][]} before
 * @param {number[][]} after
 */
export function refitted(frame, before, after) {
  if (after.length < 2 || after.length > before.length) return frame;
  const fitting = frameOf(after);
  const isRoomy = (/** @type {number[][]} */ ranges) =>
    ranges.some(([low, high], axis) => high - low > 1.5 * (fitting[axis][1] - fitting[axis][0]));
  return isRoomy(frame) && isRoomy(frameOf(before)) ? fitting : frame;
}

/**
 * Returns a function from a normal to the main direction of the points at right angles to it, by power iteration.
 * Each search starts from the last answer, so that the picture turns smoothly from step to step.
 * @param {number[][]} points
 */
export function directionFinder(points) {
  const mean = points[0].map((_, j) => points.reduce((sum, x) => sum + x[j], 0) / points.length);
  const start = mean.map((_, j) => Math.sin(j + 1));
  let direction = start;
  let rounds = 20;

  /**
   * @param {number[]} vector
   * @param {number[]} normal
   */
  function unitAcross(vector, normal) {
    const along = dot(vector, normal) / (dot(normal, normal) || 1);
    const rest = vector.map((value, j) => value - along * normal[j]);
    const length = Math.sqrt(dot(rest, rest));
    return length ? rest.map((value) => value / length) : start;
  }

  return (/** @type {number[]} */ normal) => {
    for (let round = 0; round < rounds; round++) {
      const vector = unitAcross(direction, normal);
      const centre = dot(mean, vector);
      const next = mean.map(() => 0);
      for (const x of points) {
        const place = dot(x, vector) - centre;
        for (let j = 0; j < x.length; j++) next[j] += place * x[j];
      }
      direction = unitAcross(next, normal);
    }
    rounds = 3;
    return direction;
  };
}
