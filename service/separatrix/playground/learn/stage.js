// The middle of the Learn view: the tools, the plot and the player.

/** @import { PointSet } from "../types.js" */
import { h } from "../core/dom.js";
import { state, update } from "../state.js";
import { classIcon } from "../ui/chart.js";
import { button, scroller } from "../ui/widgets.js";
import { setPoints, undo } from "./actions.js";
import { brushOf } from "./editor.js";
import { inspector } from "./inspector.js";
import { player } from "./player.js";
import { plotArea } from "./plot.js";
import { sceneMaker } from "./scene.js";

const { learn } = state;
const sceneOf = sceneMaker();

/** @param {PointSet} data */
function tools(data) {
  const brushes = data.classes.map((label, tool) =>
    button([classIcon(tool), h("span", `Add ${label}`)], () => update(learn, { tool }), {
      "aria-pressed": tool === brushOf(data),
      title: `Add ${label}`,
    }),
  );
  const eraser = button("Erase", () => update(learn, { tool: "erase" }), { "aria-pressed": learn.tool === "erase" });
  return h("div.tools", { role: "group", "aria-label": "What a click does" }, brushes, eraser);
}

function legend() {
  const entries = learn.run?.model.classes.map((label, at) => h("span", classIcon(at), String(label)));
  return h("div.legend", scroller("Classes", entries));
}

export function stage() {
  const { setup, run, moment, plotSize } = learn;
  const { data } = setup;
  const scene = plotSize && sceneOf(plotSize, data, run, moment);
  return h(
    "section.card.stage",
    { "aria-label": "Points and boundary" },
    h(
      "div.toolbar",
      data.points ? tools(data) : legend(),
      h(
        "div.row",
        button("Undo", undo, { disabled: !learn.undo.length }),
        data.points && button("Clear", () => setPoints([]), { disabled: !data.points.length }),
      ),
    ),
    plotArea(scene),
    player(),
    inspector(scene?.plot),
  );
}
