// Wipes the page of a person who has walked away, and keeps the session of one who is working.

import { getSession } from "../service/api.js";
import { personLeft, signedIn } from "./person.js";

const CHECK_EVERY_MS = 1000;
const CALLS_PER_IDLE_TIME = 15;

// Clock times, since a timer does not run while the computer sleeps.
let lastInput = Date.now();
let lastCall = Date.now();
let isIdle = false;

function check() {
  const person = signedIn();
  if (!person || isIdle || Date.now() - lastInput < person.idle_seconds * 1000) return;
  isIdle = true;
  personLeft("idle");
}

async function keepAlive(person) {
  lastCall = Date.now();
  // A failure is for the user's own next action to report.
  const session = await getSession().catch(() => person);
  if (session.name !== person.name && signedIn() === person) personLeft("ended");
}

function onInput() {
  check();
  lastInput = Date.now();
  const person = signedIn();
  if (!person || isIdle) return;
  if (lastInput - lastCall > (person.idle_seconds * 1000) / CALLS_PER_IDLE_TIME) keepAlive(person);
}

/** Call it when the service has just answered. */
export function restartIdleTime() {
  lastInput = lastCall = Date.now();
  isIdle = false;
}

export function watchIdleTime() {
  setInterval(check, CHECK_EVERY_MS);
  document.addEventListener("visibilitychange", check);
  for (const kind of ["keydown", "pointerdown", "wheel", "input"]) {
    addEventListener(kind, onInput, { capture: true, passive: true });
  }
}
