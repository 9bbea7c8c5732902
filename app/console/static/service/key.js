// The access key. It lives in this module's memory, and is gone when the page is.

import { h, newId } from "../ui/dom.js";
import { button, callout, labelled, textInput } from "../ui/widgets.js";

let key = "";
let asking = null;

export const currentKey = () => key;

/** Whether the user gave a key. Calls that are refused together share one dialog. */
export function askForKey() {
  asking ??= prompt(key !== "").then((given) => {
    asking = null;
    key = given;
    document.getElementById("lock").hidden = !key;
    return key !== "";
  });
  return asking;
}

function prompt(refused) {
  const title = h("h2", { id: newId() }, "Enter your access key");
  const input = textInput({
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*", // What a header can carry.
    title: "A key has only plain letters, digits and punctuation, with no spaces.",
  });
  const help = "Your administrator issues keys. This page forgets yours when it is closed.";
  const dialog = h(
    "dialog",
    { "aria-labelledby": title.id },
    h(
      "form",
      { method: "dialog" },
      title,
      refused &&
        h(
          "div",
          { role: "alert" },
          callout("problem", "That key was not accepted", "It is mistyped, or has been revoked."),
        ),
      labelled("Access key", input, help),
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary", value: "given" }, "Continue"),
        button("Cancel", () => dialog.close()),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue ? input.value.trim() : "");
    });
  });
}
