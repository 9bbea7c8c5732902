// Calls to the service. Every path is relative, so the console works behind a path prefix.

import { askForKey, currentKey } from "./key.js";

const PATIENCE_MS = 30_000;

export class ServiceError extends Error {
  constructor(title, message, faults = []) {
    super(message);
    this.title = title;
    this.faults = faults;
  }
}

const unreachable = () =>
  new ServiceError(
    "The service cannot be reached",
    "It may be stopped, or the network may be down. What you entered is still here.",
  );

// With no prototype, a site's field or class may be called "constructor".
const parse = (text) =>
  JSON.parse(text, (_, value) =>
    value && Object.getPrototypeOf(value) === Object.prototype
      ? Object.setPrototypeOf(value, null)
      : value,
  );

// XMLHttpRequest, since fetch cannot report an upload's progress.
function exchange(path, key, { body, signal, onUpload, timeout = PATIENCE_MS }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open(body ? "POST" : "GET", path);
    call.responseType = "blob";
    call.timeout = timeout;
    // Not Authorization, which a hospital's proxy may be using for a sign-in of its own.
    if (key) call.setRequestHeader("X-API-Key", key);
    if (typeof body === "string") call.setRequestHeader("Content-Type", "application/json");
    if (onUpload) call.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    call.onload = () => resolve(call);
    call.onerror = call.ontimeout = call.onabort = () => reject(unreachable());
    signal?.addEventListener("abort", () => call.abort());
    call.send(body);
  });
}

async function refusal(call) {
  if (call.getResponseHeader("content-type") !== "application/problem+json") {
    if (call.status >= 500) return unreachable();
    const message = `Something between you and the service answered with status ${call.status}.`;
    return new ServiceError("The request did not get through", message);
  }
  const { errors } = parse(await call.response.text());
  const title = call.status >= 500 ? "The service cannot answer now" : "The service refused this";
  return new ServiceError(title, errors.map((fault) => fault.message).join(" "), errors);
}

/** The finished call. If the service wants a key, it is asked for and the call is made again. */
export async function request(path, options = {}) {
  for (;;) {
    const key = currentKey();
    const call = await exchange(path, key, options);
    if (call.status === 200) return call;
    if (call.status !== 401) throw await refusal(call);
    if (key === currentKey() && !(await askForKey())) {
      throw new ServiceError("A key is needed", "This service answers only with a valid key.");
    }
  }
}

async function json(path, options) {
  return parse(await (await request(path, options)).response.text());
}

export const getTasks = async (signal) => (await json("tasks", { signal })).tasks;

export const getTask = (task, signal) => json(`tasks/${task}`, { signal });

export const getCard = (task, model, signal) => json(`tasks/${task}/models/${model}`, { signal });

export const getCardReport = (task, model, signal) =>
  json(`tasks/${task}/models/${model}/report`, { signal });

export const predict = (question, signal) =>
  json("predict", { body: JSON.stringify({ ...question, explain: true }), signal });
