// The learning curve, and where the present step is on it. A long run is sampled.

import { chart, colour, line } from "./canvas.js";

const BY_MISTAKES = ["perceptron", "dual_perceptron", "pocket", "averaged_perceptron"];
const SAMPLES = 40;

/** One request at a time, which leaves the browser's other connections to the player. */
async function sample(total, read) {
  const points = [];
  for (let at = 0; at < SAMPLES; at++) points.push(await read(Math.round((at * (total - 1)) / (SAMPLES - 1))));
  return points;
}

export async function loadCurve(model, trace) {
  if (BY_MISTAKES.includes(model.algorithm)) {
    const { epochs, total } = await trace.read("/trace/epochs", { limit: 2000 });
    if (total === epochs.length) return { axis: "epoch", title: "Updates in each epoch.", points: epochs.map((e) => [e.epoch, e.updates]) };
    const points = await sample(total, async (offset) => {
      const run = (await trace.read("/trace/epochs", { offset: Math.min(offset, total - 50), limit: 50 })).epochs;
      return [offset + 1, run.reduce((sum, epoch) => sum + epoch.updates, 0) / run.length];
    });
    return { axis: "epoch", title: "Updates in each epoch, as means of 50 epochs.", points };
  }
  const losses = async (offset, limit) => (await trace.read("/trace", { offset, limit, metrics: true })).steps.map((s) => [s.step, s.loss]);
  const points = trace.total <= SAMPLES ? await losses(0, SAMPLES) : [];
  if (points.length === trace.total) return { axis: "step", title: "Loss after each step.", points };
  return { axis: "step", title: "Loss, at evenly spaced steps.", points: await sample(trace.total, async (offset) => (await losses(offset, 1))[0]) };
}

export function drawCurve(canvas, curve, step) {
  const points = curve?.points ?? [];
  const [last, highest] = [points.at(-1)?.[0] ?? 1, Math.max(0, ...points.map((point) => point[1]))];
  const { pen, box, toPixel } = chart(canvas, [0, last * 1.03], [0, highest * 1.1 || 1], { wholeX: true });
  pen.fillStyle = colour("accent");
  line(pen, points.map(toPixel), { strokeStyle: pen.fillStyle, lineWidth: points.length > 200 ? 1 : 2, lineJoin: "round" });
  for (const point of points.length <= 30 ? points : []) {
    pen.beginPath();
    pen.arc(...toPixel(point), 3, 0, 2 * Math.PI);
    pen.fill();
  }
  if (!curve) return;
  const [here] = toPixel([step[curve.axis], 0]);
  line(pen, [[here, box.top], [here, box.bottom]], { strokeStyle: colour("ink"), lineWidth: 1.5, dash: [4, 3] });
}
