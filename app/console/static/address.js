// The address of a view: #/TASK/VIEW/MODEL. It never holds anything of a patient.
// A view that belongs to no task has "-" for TASK, which no task can be called.

export function currentAddress() {
  const [, task, view, model = ""] = location.hash.split("/");
  return { task, view, model };
}

export const addressOf = ({ task, view, model }) =>
  `#/${[task, view, model].filter(Boolean).join("/")}`;

export function putModelInAddress(model) {
  history.replaceState(null, "", addressOf({ ...currentAddress(), model }));
}
