// Starts the page, and connects it to the browser's events.

import { saveAddress } from "./address.js";
import { patch } from "./core/dom.js";
import { dropUnasked } from "./core/resource.js";
import { chooseFile } from "./data/actions.js";
import { keepDraft } from "./learn/drafts.js";
import { openAddress, start } from "./navigation.js";
import { onUpdate, state, update } from "./state.js";
import { page } from "./ui/page.js";

const root = /** @type {HTMLElement} */ (document.getElementById("page"));

onUpdate(() => {
  patch(root, page());
  dropUnasked();
  saveAddress();
});

window.addEventListener("hashchange", (event) => state.algorithms.length && openAddress(new URL(event.newURL).hash));
// Whoever leaves the page for the address bar may be copying the link.
window.addEventListener("blur", keepDraft);

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  update(state, { isDropping: true });
});
document.addEventListener("dragleave", () => update(state, { isDropping: false }));
document.addEventListener("drop", (event) => {
  const file = event.dataTransfer?.files[0];
  update(state, { isDropping: false });
  if (!file || event.defaultPrevented) return;
  event.preventDefault();
  if (state.view) chooseFile(file);
});

start();
