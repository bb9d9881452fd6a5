// Copying the link to a model, and the command that trains it.

/** @import { Model, TrainingRequest } from "../types.js" */
import { link } from "../address.js";
import { h } from "../core/dom.js";
import { memo } from "../core/memo.js";
import { copy } from "../core/transfer.js";
import { keepDraft } from "../learn/drafts.js";
import { asCurl } from "../service/requests.js";
import { state, update } from "../state.js";
import { button, card, note, scroller } from "./widgets.js";

let timer = 0;

/**
 * @param {string} label
 * @param {() => string} textOf
 */
function copyButton(label, textOf, disabled = false) {
  async function onclick() {
    const text = textOf();
    if (!(await copy(text))) return void prompt("Copy this:", text);
    update(state, { copied: label });
    clearTimeout(timer);
    timer = setTimeout(() => update(state, { copied: null }), 2000);
  }
  const confirmation = h("span.copied", { role: "status" }, state.copied === label && "Copied");
  return h("span.copier", { key: label }, button(label, onclick, { disabled }), confirmation);
}

export function copyLink(disabled = false) {
  function keptLink() {
    keepDraft();
    return link();
  }
  return copyButton("Copy link", keptLink, disabled);
}

const commandOf = memo(asCurl);

/**
 * @param {Model} model
 * @param {TrainingRequest} request
 */
export function curlCard(model, request) {
  const command = commandOf(request);
  return card(
    "shell",
    "Train it from a shell",
    scroller("The command", h("pre", { id: "curl" }, command)),
    request.fileName && note("Run it in the folder that holds the file."),
    model.learned && note("This gives the model as it was first trained, before it learned from more rows."),
    h(
      "div.row",
      copyButton("Copy as curl", () => command),
    ),
  );
}
