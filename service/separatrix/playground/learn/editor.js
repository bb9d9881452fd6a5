// Adding, choosing, moving and removing points, by pointer or by keyboard.

/** @import { PressEvent, Properties } from "../core/dom.js" */
/** @import { PointSet } from "../types.js" */
/** @import { Chart } from "../ui/chart.js" */
/** @import { Dot } from "./scene.js" */
import { state, update } from "../state.js";
import { roundGap } from "../ui/chart.js";
import { setPoints, undo } from "./actions.js";
import { clamp, frameOf, squaredDistance } from "./geometry.js";
import { isInView } from "./scene.js";

const { learn } = state;

// These lengths are in pixels.
const REACH = 11;
const FINGER_REACH = 18;
const LEAST_DRAG = 4;
const LEAST_KEY_STEP = 12;

/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const pointsNow = () => learn.setup.data.points ?? [];

/**
 * Returns the position among the classes of the one that a click adds.
 * @param {PointSet} data
 */
export const brushOf = ({ classes }) => (learn.tool === "erase" ? null : Math.min(learn.tool, classes.length - 1));

/** @param {number} index */
export const removePoint = (index) => setPoints(pointsNow().filter((_, at) => at !== index));

/**
 * @param {number} index
 * @param {number[]} x
 * @param {Chart} plot
 */
export function movePoint(index, x, plot) {
  const points = pointsNow().map((point, at) => (at === index ? { ...point, x } : point));
  const frame = isInView(plot, x) ? undefined : frameOf(points.map((point) => point.x));
  setPoints(points, { selected: index, frame });
}

/** @param {PressEvent} event */
function pixelOf({ currentTarget, clientX, clientY }) {
  const { left, top } = currentTarget.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/**
 * Rounds to what a few pixels can tell apart, so that the sums stay readable.
 * @param {Chart} plot
 * @param {number[]} pixel
 */
function valueAt({ box, scales, toValue }, [x, y]) {
  const digits = scales.map((scale) => clamp(Math.ceil(Math.log10(scale / 8)), 0, 100));
  const inside = [clamp(x, box.left + 4, box.right - 4), clamp(y, box.top + 4, box.bottom - 4)];
  return toValue(inside).map((value, axis) => Number(value.toFixed(digits[axis])));
}

/**
 * Returns the listeners of the plot.
 * @param {Chart} plot
 * @param {Dot[]} dots
 * @returns {Properties}
 */
export function editing(plot, dots) {
  const { data } = learn.setup;

  /**
   * @param {number[]} pixel
   * @param {number} reach
   */
  function nearest(pixel, reach) {
    const squares = dots.map((dot) => squaredDistance(dot.pixel, pixel));
    const least = Math.min(...squares);
    return least <= reach ** 2 ? dots[squares.indexOf(least)].index : null;
  }

  /**
   * @param {number | null} index The point that was pressed.
   * @param {number[]} at
   */
  function press(index, at) {
    const brush = data.points ? brushOf(data) : null;
    if (index !== null && data.points && brush === null) removePoint(index);
    else if (index !== null || !data.points || brush === null) update(learn, { selected: index });
    else setPoints([...pointsNow(), { x: at, label: data.classes[brush] }]);
  }

  /**
   * @param {number[]} from
   * @param {number[]} direction
   */
  function stepped(from, direction) {
    const steps = plot.scales.map((scale) => roundGap(LEAST_KEY_STEP / scale));
    const to = from.map((value, axis) => Number((value + direction[axis] * steps[axis]).toFixed(12)));
    return isInView(plot, to) ? to : from;
  }

  /** @param {number} by */
  function selectNext(by) {
    const at = dots.findIndex(({ index }) => index === learn.selected);
    const dot = dots.at(at < 0 ? Math.min(0, by) : (at + by) % dots.length);
    if (dot) update(learn, { selected: dot.index, cursor: pointsNow()[dot.index]?.x ?? plot.toValue(dot.pixel) });
  }

  /**
   * Returns whether the key has a meaning here.
   * @param {KeyboardEvent} event
   */
  function handle({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    const { left, right, top, bottom } = plot.box;
    const cursor = learn.cursor ?? valueAt(plot, [(left + right) / 2, (top + bottom) / 2]);
    const under = nearest(plot.toPixel(cursor), REACH);
    const held = data.points ? (learn.selected ?? under) : null;
    const direction = ARROWS[key];

    if ((ctrlKey || metaKey) && key === "z") undo();
    else if (ctrlKey || metaKey || altKey) return false;
    else if (direction && shiftKey && held !== null) {
      update(learn, { cursor: stepped(pointsNow()[held].x, direction) });
      movePoint(held, learn.cursor ?? cursor, plot);
    } else if (direction) update(learn, { cursor: stepped(cursor, direction), selected: null });
    else if (key === "Enter" || key === " ") {
      update(learn, { cursor });
      press(under, cursor);
    } else if ((key === "Delete" || key === "Backspace") && held !== null) removePoint(held);
    else if (key === "n" || key === "p") selectNext(key === "n" ? 1 : -1);
    else if (key === "Escape") update(learn, { selected: null });
    else return false;
    return true;
  }

  return {
    onpointerdown(event) {
      if (event.button) return;
      const start = pixelOf(event);
      const index = nearest(start, event.pointerType === "touch" ? FINGER_REACH : REACH);
      update(learn, { drag: { start, index, hasMoved: false }, cursor: null });
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      const { drag } = learn;
      const pixel = pixelOf(event);
      if (!drag || (!drag.hasMoved && squaredDistance(drag.start, pixel) <= LEAST_DRAG ** 2)) return;
      const to = drag.index !== null && data.points ? valueAt(plot, pixel) : undefined;
      update(learn, { drag: { ...drag, hasMoved: true, to } });
    },
    onpointerup() {
      const { drag } = learn;
      update(learn, { drag: null });
      if (!drag) return;
      if (drag.to && drag.index !== null) movePoint(drag.index, drag.to, plot);
      else if (isInView(plot, plot.toValue(drag.start))) press(drag.index, valueAt(plot, drag.start));
    },
    onpointercancel: () => update(learn, { drag: null }),
    // A finger on a point drags it. Anywhere else it scrolls the page.
    ontouchmove(event) {
      if (data.points && learn.drag?.index != null) event.preventDefault();
    },
    onkeydown(event) {
      if (handle(event)) event.preventDefault();
    },
    onblur: () => update(learn, { cursor: null }),
  };
}
