// The plot: the rows, the boundary at this step, and the marks of what is being done to them.

/** @import { Chart } from "../ui/chart.js" */
/** @import { Dot, Scene } from "./scene.js" */
/** @import { Label, Moment, Run } from "../types.js" */
import { h } from "../core/dom.js";
import { counted, largest } from "../core/format.js";
import { memo } from "../core/memo.js";
import { state, update } from "../state.js";
import { circle, line, mark } from "../ui/chart.js";
import { editing } from "./editor.js";
import { measured } from "./inspector.js";
import { proofOf } from "./verdict.js";

const { learn } = state;
const MOST_NUMBERED = 12;

/** @param {HTMLElement} element */
function watchSize(element) {
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) return observer.disconnect();
    update(learn, { plotSize: { width: element.clientWidth, height: element.clientHeight } });
  });
  observer.observe(element);
}

const marks = memo(
  /**
   * @param {Dot[]} dots
   * @param {Label[]} classes
   * @param {Run | null} run
   * @param {Moment | null} moment
   */
  (dots, classes, run, moment) => {
    const usual = dots.length > 300 ? 3.5 : dots.length > 20 ? 5 : 7;
    const final = run?.rows.length === run?.total && run?.model.hyperplanes.find(({ label }) => label === run.label);
    const most = final && run?.model.algorithm === "dual_perceptron" ? largest(final.alpha ?? []) : 0;
    const drawn = dots.map(({ label, pixel }, at) => {
      const radius = most ? usual * (0.7 + 1.2 * Math.sqrt((moment?.step.alpha?.[at] ?? 0) / most)) : usual;
      return mark(classes.indexOf(label), pixel, radius);
    });
    const numbered = dots.length <= MOST_NUMBERED ? dots : [];
    const numbers = numbered.map(({ index, pixel: [x, y] }) => h("text.name", { x: x + 14, y: y - 11 }, index));
    return h("g.marks", drawn, numbers);
  },
);

/**
 * Marks the chosen point, and its shortest way to a straight boundary.
 * @param {Chart} plot
 * @param {Dot} dot
 */
function selection(plot, { index, pixel }) {
  const foot = measured(index)?.foot;
  return [foot && line("distance", [pixel, plot.toPixel(foot)]), circle("chosen", pixel, 11)];
}

/** @param {NonNullable<Scene>} scene */
function drawing({ plot, dots, ringed, boundary }) {
  const { setup, run, moment, drag, selected, cursor } = learn;
  const classes = setup.data.points ? setup.data.classes : (run?.model.classes ?? []);
  const to = drag?.to;
  const shown = to ? dots.map((dot) => (dot.index === drag.index ? { ...dot, pixel: plot.toPixel(to) } : dot)) : dots;
  const witnesses = run && proofOf(run).value?.witness?.rows;
  const chosen = !to && dots.find(({ index }) => index === selected);
  const [x, y] = cursor ? plot.toPixel(cursor) : [];
  return [
    plot.axes,
    plot.clipped(
      boundary,
      marks(shown, classes, run, moment),
      !to && ringed.map((pixel) => circle("ring", pixel, ringed.length > 5 ? 9 : 15)),
      shown
        .filter(({ index }) => witnesses?.includes(index))
        .map(({ pixel: [left, top] }) => h("rect.witness", { x: left - 10, y: top - 10, width: 20, height: 20 })),
      chosen && selection(plot, chosen),
      cursor && h("path.cursor", { d: `M${x - 14} ${y}h28M${x} ${y - 14}v28` }),
    ),
  ];
}

/** @param {Scene} scene */
export function plotArea(scene) {
  const { points } = learn.setup.data;
  const properties = {
    id: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": `Plot of ${counted(scene?.dots.length ?? 0, "point")}`,
    "aria-describedby": "keys",
    "data-tool": points ? (learn.tool === "erase" ? "erase" : "add") : undefined,
    mounted: watchSize,
    ...(scene && editing(scene.plot, scene.dots)),
  };
  return h(
    "div.plot",
    properties,
    h("svg.chart", { "aria-hidden": true }, scene && drawing(scene)),
    points?.length === 0 && h("p.invitation", "Click to add points of each class."),
  );
}
