// Questions that must be answered before the work goes on.

import { h, newId } from "./dom.js";

const open = new Set();

/**
 * Gives the value of the choice that was pressed, or "" if the dialog was dismissed. `choices` are
 * [value, label] pairs, of which the first is the default.
 *
 * It blocks the work but not the masthead, as a modal dialog would: Lock must always be in reach.
 */
export function ask(title, content, choices, { hasDefault = true } = {}) {
  const heading = h("h2", { id: newId() }, title);
  const choice = ([value, label], index) =>
    h(
      "button",
      { value, class: hasDefault && index === 0 && "primary", formnovalidate: !value },
      label,
    );
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": heading.id,
      onkeydown: ({ key }) => key === "Escape" && dialog.close(""),
    },
    h(
      "form",
      { method: "dialog" },
      heading,
      content,
      h("div", { class: "actions" }, choices.map(choice)),
    ),
  );
  const [main, focused] = [document.querySelector("main"), document.activeElement];
  open.add(dialog);
  main.inert = true;
  document.body.append(dialog);
  dialog.show();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      open.delete(dialog);
      main.inert = open.size > 0;
      focused?.focus();
      resolve(dialog.returnValue);
    });
  });
}

export function dismissDialogs() {
  for (const dialog of open) dialog.close("");
}
