// Calls to the service. They use XMLHttpRequest, since fetch cannot tell how far an upload has come.

/** @import { Fields } from "../types.js" */
import { apiKey, askForKey } from "./key.js";

/**
 * @typedef {object} Options
 * @property {Fields} [query]
 * @property {Fields} [fields] The body: JSON, or a form if there is a file.
 * @property {File | null} [file]
 * @property {string} [method]
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {boolean} [creates] The service may already be acting on a request that is all but sent. With this set,
 *   such a request outlives its signal, so that the caller learns what it made and can delete that.
 * @property {(share: number) => void} [onUpload]
 */

const NEARLY_SENT_BYTES = 1_000_000;

/** A request that failed. Its status is 0 if no answer came. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status, code = "") {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** A file that the browser will no longer read, since it is not as it was when it was chosen. */
export class ChangedFile extends Error {}

/** @param {string} id */
export const modelPath = (id, route = "") => `models/${encodeURIComponent(id)}${route}`;

/**
 * Returns the name and text of each field, as a form sends them.
 * @param {Fields} fields
 */
export function formEntries(fields) {
  return Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, typeof value === "object" ? JSON.stringify(value) : String(value)]),
  );
}

/** @param {Options} options */
function bodyOf({ file, fields }) {
  if (!file) return fields ? JSON.stringify(fields) : null;
  const form = new FormData();
  form.append("file", file);
  for (const [name, text] of formEntries(fields ?? {})) form.append(name, text);
  return form;
}

/**
 * @param {string} path
 * @param {Options} options
 * @param {string | null} key
 * @returns {Promise<XMLHttpRequest>}
 */
function exchange(path, options, key) {
  const { query = {}, headers = {}, file, method, signal, creates, onUpload } = options;
  signal?.throwIfAborted();
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)));
  const body = bodyOf(options);
  const request = new XMLHttpRequest();
  request.open(method ?? (body ? "POST" : "GET"), search ? `${path}?${search}` : path);
  request.responseType = "arraybuffer";
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
  if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);

  let unsent = file?.size ?? 0;
  if (file) {
    request.upload.onprogress = ({ loaded, total }) => {
      unsent = total - loaded;
      if (!signal?.aborted) onUpload?.(loaded / total);
    };
  }
  function abort() {
    if (!creates || unsent > NEARLY_SENT_BYTES) request.abort();
  }
  signal?.addEventListener("abort", abort);
  return new Promise((resolve) => {
    request.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      resolve(request);
    };
    request.send(body);
  });
}

/** @param {XMLHttpRequest} request */
const parsed = (request) => JSON.parse(new TextDecoder().decode(request.response));

/** @param {XMLHttpRequest} request */
function refusalOf(request) {
  const { status } = request;
  if (!status) return new Refusal("The server does not answer. Is it still running?", status);
  if (status === 401) return new Refusal("This server needs its API key.", status);
  if (!request.getResponseHeader("Content-Type")?.includes("problem+json")) {
    return new Refusal(`The server answered ${status}.`, status);
  }
  const { detail, code } = parsed(request);
  return new Refusal(detail, status, code);
}

/** @param {File} file */
async function checkUnchanged(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new ChangedFile(`${file.name} has changed or moved since you chose it. Choose the file again.`);
  }
}

/**
 * @param {string} path
 * @param {Options} options
 */
async function send(path, options) {
  if (options.file) await checkUnchanged(options.file);
  while (true) {
    const key = apiKey();
    const request = await exchange(path, options, key);
    const isSuccess = request.status >= 200 && request.status < 300;
    if (!(isSuccess && options.creates)) options.signal?.throwIfAborted();
    if (isSuccess) return request;
    if (request.status === 401 && (key !== apiKey() || (await askForKey()))) continue;
    throw refusalOf(request);
  }
}

/**
 * Resolves to the JSON of the answer.
 * @param {string} path
 * @param {Options} options
 */
export async function call(path, options = {}) {
  const request = await send(path, options);
  return request.status === 204 ? null : parsed(request);
}

/**
 * Resolves to the answer as a file's content, with a way to read its headers.
 * @param {string} path
 * @param {Options} options
 */
export async function callForFile(path, options = {}) {
  const request = await send(path, options);
  const header = request.getResponseHeader.bind(request);
  return { content: new Blob([request.response], { type: header("Content-Type") ?? "" }), header };
}
