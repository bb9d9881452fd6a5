// Adding, dragging and removing points, by pointer or by keyboard.

const REACH = 14; // Pixels within which a point can be picked up.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `current()` gives the view if it can be edited. `redraw` shows a change, and `commit` trains on it. */
export function editPoints(canvas, { current, redraw, commit }) {
  let drag = null;
  let timer;

  const pixelOf = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const clamp = ({ page: { box } }, [x, y]) => [Math.min(box.right, Math.max(box.left, x)), Math.min(box.bottom, Math.max(box.top, y))];

  function nearest({ rows, page }, pixel) {
    const gaps = rows.map((row) => gap(page.toPixel(row.x), pixel));
    const least = Math.min(...gaps);
    return least <= REACH ? rows[gaps.indexOf(least)] : null;
  }

  /** Rounded to what a few pixels can tell apart, so that the sums stay readable. */
  function valueAt(view, pixel) {
    const digits = view.page.scales.map((scale) => Math.min(100, Math.max(0, Math.ceil(Math.log10(scale / 12)))));
    return view.page.toValue(clamp(view, pixel)).map((value, axis) => Number(value.toFixed(digits[axis])));
  }

  function changed(view, wait = 0) {
    redraw();
    clearTimeout(timer);
    timer = setTimeout(() => commit(view.rows), wait);
  }

  function toggle(view, pixel) {
    const row = nearest(view, pixel);
    view.rows = row ? view.rows.filter((other) => other !== row) : [...view.rows, { x: valueAt(view, pixel), label: view.brush }];
    changed(view);
  }

  canvas.onpointerdown = (event) => {
    const view = current();
    if (!view || event.button) return;
    drag = { view, start: pixelOf(event), row: nearest(view, pixelOf(event)), moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag || !(drag.moved ||= gap(drag.start, pixelOf(event)) > 4) || !drag.row) return;
    drag.row.x = valueAt(drag.view, pixelOf(event));
    redraw();
  };
  canvas.onpointerup = () => {
    if (drag?.moved && drag.row) changed(drag.view);
    else if (drag && !drag.moved && !gap(clamp(drag.view, drag.start), drag.start)) toggle(drag.view, drag.start);
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  // A finger on a point drags it. Anywhere else it scrolls the page.
  canvas.addEventListener("touchmove", (event) => drag?.row && event.preventDefault(), { passive: false });

  canvas.onkeydown = (event) => {
    const [view, move] = [current(), ARROWS[event.key]];
    if (!view || !(move || ["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    view.cursor ??= [canvas.clientWidth / 2, canvas.clientHeight / 2];
    if (!move) return toggle(view, view.cursor);
    const row = event.shiftKey && nearest(view, view.cursor);
    view.cursor = clamp(view, view.cursor.map((value, axis) => value + 12 * move[axis]));
    if (!row) return redraw();
    row.x = valueAt(view, view.cursor);
    changed(view, 400);
  };
  canvas.onblur = () => {
    if (current()) current().cursor = null;
    redraw();
  };
}
