// Saving what the service sent. A plain link would not carry the key.

import { request } from "../service/http.js";
import { h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, problem } from "../ui/widgets.js";

const TIME_TO_SAVE_MS = 60_000;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIME_TO_SAVE_MS);
}

export function templateButton(task) {
  const outcome = new Slot();
  const download = () =>
    outcome.load({
      work: (signal) => request(`tasks/${task.name}/template`, { signal, expect: "text/csv" }),
      render: (call) => save(call.response, `${task.name}-template.csv`),
      recover: problem,
    });
  return h(
    "div",
    { class: "template" },
    button("Download a blank template", download),
    outcome.element,
  );
}
