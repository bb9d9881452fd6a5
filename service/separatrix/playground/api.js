// Calls to the service. It asks for the key when one is needed.

import { $ } from "./dom.js";

let asking = null;

export const hasKey = () => "apiKey" in sessionStorage;

function askForKey() {
  const dialog = $("#key");
  return (asking ??= new Promise((resolve) => {
    $("#key-refused").hidden = !hasKey();
    dialog.returnValue = $("#key input").value = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.apiKey = $("#key input").value.trim();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  }));
}

export async function call(path, { query = {}, json, body, headers = {}, method, signal } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  if (json) [body, headers] = [JSON.stringify(json), { ...headers, "Content-Type": "application/json" }];
  for (;;) {
    const authorization = hasKey() && { Authorization: `Bearer ${sessionStorage.apiKey}` };
    const request = { method: method ?? (body ? "POST" : "GET"), headers: { ...headers, ...authorization }, body, signal };
    const response = await fetch(`${path}?${search}`, request).catch((error) => {
      throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
    });
    if (response.status === 401 && (await askForKey())) continue;
    if (response.ok) return response.status === 204 ? null : response.json();
    const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
    throw new Error(problem.detail);
  }
}

export const modelPath = (id, route = "") => `models/${encodeURIComponent(id)}${route}`;

/** The name and text of each field, as a form sends them. */
export function formEntries(fields) {
  return Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, typeof value === "object" ? JSON.stringify(value) : String(value)]),
  );
}

export function form(file, fields) {
  const body = new FormData();
  body.append("file", file);
  for (const entry of formEntries(fields)) body.append(...entry);
  return body;
}
