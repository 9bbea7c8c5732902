// Signing out. Until the service confirms it, it is owed: a reload must not find the session alive.

import { request, ServiceError } from "../service/http.js";
import { personLeft } from "./person.js";

// One host can serve several services, each under its own path.
const OWED = `clinfer-sign-out:${location.pathname}`;

const otherTabs = new BroadcastChannel(OWED);
otherTabs.onmessage = () => personLeft("signed-out");

export function signOut() {
  localStorage.setItem(OWED, "owed");
  otherTabs.postMessage("signed-out");
  personLeft("signed-out");
}

export async function finishSigningOut(signal) {
  // A browser that refuses cookies refuses storage too, and nobody can have signed in with it.
  if (!navigator.cookieEnabled || !localStorage.getItem(OWED)) return;
  await request("sign-out", { body: "{}", signal }).catch(() => {
    const advice = "The service did not confirm it. Try again, or close the browser altogether.";
    throw new ServiceError("You are not signed out yet", advice);
  });
  localStorage.removeItem(OWED);
}
