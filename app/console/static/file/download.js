// Saving what the service sent. A plain link would not carry the key.

import { getTemplate } from "../service/files.js";
import { h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, problem } from "../ui/widgets.js";

const TIME_TO_SAVE_MS = 60_000;

export function save(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIME_TO_SAVE_MS);
}

/** With a byte-order mark, Excel reads it as UTF-8. The browser drops that from a response. */
export const saveTable = (text, name) => save(text.replace(/^\ufeff?/, "\ufeff"), name);

export function templateButton(task) {
  const outcome = new Slot();
  const download = () =>
    outcome.load({
      work: (signal) => getTemplate(task.name, signal),
      render: (text) => saveTable(text, `${task.name}-template.csv`),
      recover: problem,
    });
  const action = button("Download a blank template", download);
  return h("div", { class: "template" }, action, outcome.element);
}
