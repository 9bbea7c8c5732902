// One call to the service, and what to tell the user when it fails.

import { askForKey, currentKey } from "../session/key.js";
import { personLeft, signedIn } from "../session/person.js";

const PATIENCE_MS = 30_000;
const ASK_TO_SIGN_IN = ["sign_in_required", "session_ended"];

const inFlight = new Set();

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
    "It may be stopped, the network may be down, or your hospital’s sign-in may have run out. " +
      "What you entered is still here.",
  );

const intercepted = (status) =>
  new ServiceError(
    "Something other than the service answered",
    `It may be your hospital’s sign-in page (status ${status}). Open this address in another ` +
      "tab, sign in there, and try again here. What you entered is still here.",
  );

/** With no prototype, a site's field or class may be called "constructor". */
export const parseJson = (text) =>
  JSON.parse(text, (_, value) =>
    value && Object.getPrototypeOf(value) === Object.prototype
      ? Object.setPrototypeOf(value, null)
      : value,
  );

export function abandonRequests() {
  for (const call of inFlight) call.abort();
}

const mediaType = (call) => call.getResponseHeader("content-type")?.split(";")[0];

// XMLHttpRequest, since fetch cannot report an upload's progress.
function exchange(path, key, { body, signal, expect, onUpload, onText, timeout = PATIENCE_MS }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    call.open(body ? "POST" : "GET", path);
    call.timeout = timeout;
    call.setRequestHeader("Accept", expect);
    // Not Authorization, which a hospital's proxy may be using for a sign-in of its own.
    if (key) call.setRequestHeader("X-API-Key", key);
    if (typeof body === "string") call.setRequestHeader("Content-Type", "application/json");
    if (onUpload) call.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    if (onText) call.onprogress = () => mediaType(call) === expect && onText(call.responseText);
    call.onload = () => resolve(call);
    call.onerror = call.ontimeout = call.onabort = () => reject(unreachable());
    call.onloadend = () => inFlight.delete(call);
    signal?.addEventListener("abort", () => call.abort());
    inFlight.add(call);
    call.send(body);
  });
}

function refusal(call) {
  const { errors } = parseJson(call.responseText);
  const title = call.status >= 500 ? "The service cannot answer now" : "The service refused this";
  return new ServiceError(title, errors.map((fault) => fault.message).join(" "), errors);
}

/** Returns once there is a new key to try. */
async function identify(error) {
  if (signedIn()) {
    personLeft("ended");
    throw error;
  }
  const canSignIn = error.faults.some(({ code }) => ASK_TO_SIGN_IN.includes(code));
  if (await askForKey({ canSignIn })) return;
  throw canSignIn
    ? new ServiceError("You are not signed in", "This service answers only those who are.")
    : new ServiceError("A key is needed", "This service answers only with a valid key.");
}

/**
 * The body of the response, as text of the media type `expect`. If the service wants a key, it is
 * asked for and the call is made again.
 */
export async function request(path, { expect = "application/json", ...options } = {}) {
  for (;;) {
    const key = currentKey();
    const call = await exchange(path, key, { expect, ...options });
    const type = mediaType(call);
    if (call.status === 200 && type === expect) return call.responseText;
    if (type !== "application/problem+json") {
      throw call.status >= 500 ? unreachable() : intercepted(call.status);
    }
    if (call.status !== 401) throw refusal(call);
    if (key === currentKey()) await identify(refusal(call));
  }
}
