// Saving the choices as a profile, and loading one. The commands take the same file.

import { readProfile, writeProfile } from "../service/files.js";
import { h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, problem } from "../ui/widgets.js";
import { save } from "./download.js";
import { filePicker } from "./drop.js";

export function saveProfileButton(task, choices) {
  const outcome = new Slot();
  const download = () =>
    outcome.load({
      work: (signal) => writeProfile(choices, signal),
      render: (profile) => save(profile, `${task.name}-profile.toml`),
      recover: problem,
    });
  return h("div", {}, button("Save these choices as a profile", download), outcome.element);
}

/** `onProfile` gets the profile's options, or none when it is put aside. */
export function loadProfileButton(onProfile) {
  const outcome = new Slot();

  function putAside() {
    outcome.show();
    onProfile({});
  }

  function inUse(file, options) {
    onProfile(options);
    const undo = button("Stop using it", putAside, "link");
    return h("p", { role: "status" }, `Files are read with ${file.name}. `, undo);
  }

  function load([file]) {
    if (!file) return;
    outcome.load({
      work: (signal) => readProfile(file, signal),
      render: (options) => inUse(file, options),
      recover(error) {
        onProfile({});
        return problem({ title: `${file.name} was not loaded`, message: error.message });
      },
    });
  }

  return h("div", { class: "flow" }, filePicker("Load a profile", ".toml", load), outcome.element);
}
