// Who has signed in, if anyone. The session itself is a cookie, which scripts cannot read.

import { h } from "../ui/dom.js";

let person = null;
let onGone = () => {};

export const signedIn = () => person;

/** `handler` is told why the page must forget what it holds: "idle", "ended" or "signed-out". */
export function whenPersonLeaves(handler) {
  onGone = handler;
}

/** Takes what GET /session gave, or null. A caller with a key is no person. */
export function setPerson(session) {
  person = session?.user ? session : null;
  document.getElementById("person").textContent = person?.user ?? "";
  document.getElementById("lock").textContent = person ? "Sign out" : "Lock";
}

export function personLeft(reason) {
  // After idle time another tab may be keeping the session alive, so signing out stays on offer.
  if (reason !== "idle") setPerson(null);
  onGone(reason);
}

export const signInLink = () =>
  h("a", { class: "button", href: `sign-in?next=${encodeURIComponent(location.hash)}` }, "Sign in");
