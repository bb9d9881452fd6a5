// The dialog that asks for the API key.

import { h } from "../core/dom.js";
import { state } from "../state.js";
import { dialog, field, problem } from "./widgets.js";

export function keyDialog() {
  const request = state.keyRequest;
  if (!request) return null;
  return dialog(
    "key",
    "This server needs its API key",
    (element) => request.settle(element.returnValue ? (element.querySelector("input")?.value.trim() ?? null) : null),
    h("p", "On the server, ", h("code", "separatrix key"), " shows it. This tab keeps it until you close it."),
    request.wasRefused && problem("That key was refused."),
    field("API key", h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" })),
    h("div.row", h("button.primary", { value: "use" }, "Continue"), h("button", { formnovalidate: true }, "Cancel")),
  );
}
