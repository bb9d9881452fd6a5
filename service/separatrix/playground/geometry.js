// Scores, and where a row goes on the page.

export function dot(a, b) {
  let sum = 0;
  for (let j = 0; j < a.length; j++) sum += a[j] * b[j];
  return sum;
}

/** A row in the units that the rule ran in. */
export const standardised = ({ scaling }, x) => (scaling ? x.map((value, j) => (value - scaling.mean[j]) / scaling.scale[j]) : x);

export function inTrainingUnits({ scaling }, { weights, bias }) {
  if (!scaling || !weights) return { weights, bias };
  return { weights: weights.map((w, j) => w * scaling.scale[j]), bias: bias + dot(weights, scaling.mean) };
}

/** g(x) after a step. A kernel's sum needs every row, so it is null if only some are loaded. */
export function scorer({ model, label, rows, total }, { weights, bias, alpha = [] }) {
  if (weights) return (x) => dot(weights, x) + bias;
  if (rows.length < total) return null;
  const { name, gamma, degree, offset } = model.options.kernel;
  const kernel = name === "rbf" ? (a, b) => Math.exp(-gamma * squaredGap(a, b)) : (a, b) => (dot(a, b) + offset) ** degree;
  const support = rows.flatMap((row, i) => (alpha[i] ? [[standardised(model, row.x), row.label === label ? alpha[i] : -alpha[i]]] : []));
  return (x) => {
    const z = standardised(model, x);
    return support.reduce((sum, [row, coefficient]) => sum + coefficient * kernel(row, z), bias);
  };
}

function squaredGap(a, b) {
  let sum = 0;
  for (let j = 0; j < a.length; j++) sum += (a[j] - b[j]) ** 2;
  return sum;
}

/**
 * Returns a function from a normal to the main direction of the rows at right angles to it. Each search starts
 * from the last answer, so that the picture turns smoothly from step to step.
 */
export function directionFinder(points) {
  const mean = points[0].map((_, j) => points.reduce((sum, x) => sum + x[j], 0) / points.length);
  const seed = mean.map((_, j) => Math.sin(j + 1));
  let [direction, rounds] = [seed, 20];
  const across = (v, normal) => {
    const along = dot(v, normal) / (dot(normal, normal) || 1);
    const rest = v.map((value, j) => value - along * normal[j]);
    const length = Math.sqrt(dot(rest, rest));
    return length ? rest.map((value) => value / length) : seed;
  };
  return (normal) => {
    for (let round = 0; round < rounds; round++) {
      const [v, next] = [across(direction, normal), mean.map(() => 0)];
      const centre = dot(mean, v);
      for (const x of points) {
        const place = dot(x, v) - centre;
        for (let j = 0; j < x.length; j++) next[j] += place * x[j];
      }
      direction = across(next, normal);
    }
    rounds = 3;
    return direction;
  };
}
