// What the marks on the plot mean, and which class a click adds.

import { classColour, shape } from "./canvas.js";
import { $, element, fill } from "./dom.js";
import { count } from "./format.js";

function mark(index) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "-1.5 -1.5 3 3");
  path.setAttribute("d", shape(index));
  path.style.fill = `var(--${classColour(index)})`;
  svg.append(path);
  return svg;
}

export function showLegend(view) {
  const entries = view.model.classes.map((label, index) => {
    if (!view.editable) return element("span", {}, mark(index), String(label));
    const onclick = () => {
      view.brush = label;
      entries.forEach((entry, at) => (entry.ariaPressed = at === index));
    };
    return element("button", { type: "button", ariaPressed: label === view.brush, onclick }, mark(index), `Add ${label}`);
  });
  fill("#legend", entries);
  $("#plot").classList.toggle("editable", view.editable);
}

export function showHint({ model, axes, editable, rows, total, step, witness, cursor }) {
  const isPartial = rows.length < total && !editable;
  const parts = [
    editable && !cursor && "Click to add or remove a point, or drag one.",
    editable && cursor && "Arrows move the cross, Enter adds or removes a point, and Shift drags one.",
    !axes && "Each row is placed by its score, so it is on its true side.",
    model.classes.length > 2 && "This is one class's hyperplane; the highest score of all wins.",
    isPartial && `${count(rows.length)} of ${count(total)} rows are drawn${step.weights ? "" : ", too few to work out a kernel's scores"}.`,
    step.rows.length && "Ring: what caused this update.",
    step.step && step.weights && axes && !axes.encode && `Dashed line: before it.${step.kept ? " Dotted: what is kept." : ""}`,
    model.algorithm === "dual_perceptron" && !isPartial && "Size: α.",
    witness.length && "Dashed boxes: witness rows.",
  ];
  $("#hint").textContent = parts.filter(Boolean).join(" ");
}
