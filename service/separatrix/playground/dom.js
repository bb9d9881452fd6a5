// Building the page. Text only ever becomes text nodes, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const paragraph = (...children) => element("p", {}, ...children);
export const note = (text) => element("p", { className: "note" }, text);
export const option = (value, text = value) => element("option", { value }, text);

export function fill(selector, ...children) {
  $(selector).replaceChildren(...children.flat().filter(Boolean));
}

export function showError(error) {
  if (error.name === "AbortError") return;
  $("#error p").textContent = error.message;
  $("#error").hidden = false;
}

export function clearError() {
  $("#error").hidden = true;
}

export async function copy(button, text) {
  const label = (button.dataset.label ??= button.textContent);
  if (!navigator.clipboard) return void prompt("Copy this:", text); // Plain HTTP beyond localhost has none.
  await navigator.clipboard.writeText(text);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
}
