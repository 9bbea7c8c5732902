// The place to drop a file, or to choose one.

import { h } from "../ui/dom.js";
import { button, note } from "../ui/widgets.js";

export function dropZone(onFiles) {
  const input = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx", hidden: true });
  input.addEventListener("change", () => {
    onFiles([...input.files]);
    input.value = ""; // So that the same file, once mended, can be chosen again.
  });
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
    h("strong", {}, "Drop a CSV or Excel file here"),
    note("One case a row, under a row of headings."),
    button("Choose a file", () => input.click()),
    input,
  );
  return zone;
}

// Otherwise the browser leaves the console, and opens the file, when a drop misses.
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
