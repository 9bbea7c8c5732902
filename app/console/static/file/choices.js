// What the user has said about how to read a file. It is held as a profile holds it, by option.

import { fold } from "../task/fields.js";

/** LEFT=RIGHT, split as the service splits it. */
export function pair(item) {
  const at = item.lastIndexOf("=");
  return [item.slice(0, at).trim(), item.slice(at + 1).trim()];
}

/** A profile may name a column by its heading or by its number. */
const isNameOf = ({ name, heading, number }, said) =>
  [name, heading, `column ${number}`, number].map(fold).includes(fold(said));

export class Choices {
  #options;

  constructor(options = {}) {
    this.#options = structuredClone(options);
  }

  /** Every choice as [option, value], which is how a query takes them. */
  get entries() {
    return Object.entries(this.#options).flatMap(([option, values]) =>
      [values].flat().map((value) => [option, String(value)]),
    );
  }

  get(option) {
    return this.#options[option] ?? "";
  }

  set(option, value) {
    if (value === "") delete this.#options[option];
    else this.#options[option] = value;
  }

  list(option) {
    return this.#options[option] ?? [];
  }

  add(option, value) {
    this.#options[option] = [...new Set([...this.list(option), value])];
  }

  remove(option, value) {
    if (Array.isArray(this.#options[option])) this.#drop(option, (item) => item === value);
    else delete this.#options[option];
  }

  #drop(option, isUnwanted) {
    this.#options[option] = this.list(option).filter((item) => !isUnwanted(item));
  }

  /** As FIELD or FIELD:SIDE, if the user has matched this column. */
  targetOf(column) {
    return this.list("map")
      .map(pair)
      .find(([said]) => isNameOf(column, said))?.[1];
  }

  /** With no `name`, the column is not to be read. */
  match(column, name, side) {
    this.#drop("map", (item) => isNameOf(column, pair(item)[0]));
    this.#drop("ignore", (said) => isNameOf(column, said));
    if (!name) return this.add("ignore", column.name);
    this.add("map", `${column.name}=${side ? `${name}:${side}` : name}`);
    this.remove("absent", name);
  }

  /** The words that have been given a meaning, as { field, text, meaning }. */
  get words() {
    return this.list("value").map((item) => {
      const [cell, meaning] = pair(item);
      const [field, ...text] = cell.split(":");
      return { field, text: text.join(":"), meaning };
    });
  }

  /** An empty `meaning` is "not measured", and null takes the meaning away. */
  define({ field, text }, meaning) {
    this.#drop("value", (item) => pair(item)[0] === `${field}:${text}`);
    if (meaning !== null) this.add("value", `${field}:${text}=${meaning}`);
  }
}
