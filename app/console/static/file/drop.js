// The place to drop a file, or to choose one.

import { h } from "../ui/dom.js";
import { button, note } from "../ui/widgets.js";

export function filePicker(label, accept, onFiles) {
  const input = h("input", { type: "file", accept, hidden: true });
  input.addEventListener("change", () => {
    onFiles([...input.files]);
    input.value = ""; // So that the same file, once mended, can be chosen again.
  });
  return [button(label, () => input.click()), input];
}

export function dropZone(onFiles) {
  const zone = h(
    "div",
    {
      class: "drop",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        zone.classList.remove("over");
        onFiles([...event.dataTransfer.files]);
      },
    },
    h("strong", {}, "Drop a spreadsheet or CSV file here"),
    note("A row holds one case, or both sides of a patient."),
    filePicker("Choose a file", ".csv,.tsv,.txt,.data,.xlsx,.xlsm,.xls,.ods", onFiles),
  );
  return zone;
}

// Otherwise the browser leaves the console, and opens the file, when a drop misses.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
