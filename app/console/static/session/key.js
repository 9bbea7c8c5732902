// The access key. It lives in this module's memory, and is gone when the page is locked or closed.

import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { callout, labelled, textInput } from "../ui/widgets.js";
import { signInLink } from "./person.js";

let key = "";
let asking = null;

export const currentKey = () => key;

export function forgetKey() {
  key = "";
}

/** Whether the user gave a key. Calls that are refused together share one dialog. */
export function askForKey({ canSignIn }) {
  asking ??= (canSignIn ? offerSignIn() : prompt(key !== "")).then((given) => {
    asking = null;
    key = given;
    return key !== "";
  });
  return asking;
}

async function offerSignIn() {
  const content = [h("p", {}, "Use your hospital account."), signInLink()];
  const choices = [["key", "Use an access key"]];
  return (
    (await ask("Sign in to clinfer", content, choices, { hasDefault: false })) && prompt(false)
  );
}

async function prompt(refused) {
  const input = textInput({
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*", // What a header can carry.
    title: "A key has only plain letters, digits and punctuation, with no spaces.",
  });
  const refusal = callout(
    "problem",
    "That key was not accepted",
    "It is mistyped, or was revoked.",
  );
  const help = "Your administrator issues keys. This page forgets yours when it is closed.";
  const pressed = await ask(
    "Enter your access key",
    [refused && h("div", { role: "alert" }, refusal), labelled("Access key", input, help)],
    [
      ["given", "Continue"],
      ["", "Cancel"],
    ],
  );
  return pressed ? input.value.trim() : "";
}
