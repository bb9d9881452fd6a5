// The whole page: its header, the chosen view, and whatever stands above them.

/** @import { View } from "../types.js" */
import { h } from "../core/dom.js";
import { dataView } from "../data/view.js";
import { learnView } from "../learn/view.js";
import { showView, start } from "../navigation.js";
import { Refusal } from "../service/api.js";
import { forgetKey } from "../service/key.js";
import { state, update } from "../state.js";
import { keyDialog } from "./key-dialog.js";
import { library, openLibrary } from "./library.js";
import { button, card, problem } from "./widgets.js";

/**
 * @param {View} view
 * @param {string} name
 */
function viewButton(view, name) {
  return button(name, () => showView(view), { "aria-current": state.view === view && "page", disabled: !state.view });
}

function header() {
  return h(
    "header",
    h("img", { src: "static/playground/icon.svg", alt: "", width: 28, height: 28 }),
    h("h1", "Separatrix"),
    h("nav", { "aria-label": "Views" }, viewButton("learn", "Learn"), viewButton("data", "Your data")),
    h("button.quiet", { type: "button", onclick: openLibrary, disabled: !state.view }, "Stored models"),
    h("a", { href: "docs" }, "API"),
  );
}

/** @param {Error} failure */
function unavailable(failure) {
  const needsKey = failure instanceof Refusal && failure.status === 401;
  function retry() {
    forgetKey();
    start();
  }
  const again = h("button.primary", { type: "button", onclick: retry }, needsKey ? "Enter the key" : "Try again");
  return card("unavailable", "The playground is not connected", h("p", failure.message), h("div.row", again));
}

function content() {
  if (state.failure) return unavailable(state.failure);
  if (!state.view) return h("p.note.slow", "Loading…");
  return state.view === "learn" ? learnView() : dataView();
}

export function page() {
  const dismiss = button("Dismiss", () => update(state, { notice: null }));
  return [
    header(),
    h("main", state.notice && h("div.notice", problem(state.notice, dismiss)), content()),
    state.isDropping && h("div.dropping"),
    library(),
    keyDialog(),
  ];
}
