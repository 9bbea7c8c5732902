// A part of the page that shows only the newest thing asked of it.

import { fill, h } from "./dom.js";

export class Slot {
  #work = new AbortController();

  constructor(element = h("div")) {
    this.element = element;
  }

  /** Whatever was still loading is abandoned, and can no longer appear. */
  show(...content) {
    this.#work.abort();
    fill(this.element, content);
  }

  /** Shows `meanwhile`, then `render(await work(signal))` or `recover(error)`, unless abandoned. */
  async load({ meanwhile, work, render, recover }) {
    this.show(meanwhile);
    this.#work = new AbortController();
    const { signal } = this.#work;
    try {
      const result = await work(signal);
      if (!signal.aborted) fill(this.element, render(result));
    } catch (error) {
      if (!signal.aborted) fill(this.element, recover(error));
    }
    return !signal.aborted;
  }
}
