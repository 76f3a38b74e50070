// The user's files, and the options that say how to read them.

import { Problem } from "./client.js";
import { byId } from "./dom.js";

/** @typedef {import("./client.js").Client} Client */
/** @typedef {(client: Client, file: File, options: Record<string, string>, isReadAnew: boolean) => Promise<void>} Opener */

/** A browser lets a page read a file only as it was when it was chosen. */
export class ChangedFile extends Error {
  /**
   * @param {File} file
   * @param {HTMLInputElement} input where to choose it again
   */
  constructor(file, input) {
    super(`${file.name} has changed or moved since you chose it.`);
    this.input = input;
  }
}

/** A form of options. They go to the next file that is opened, or by its button to the last one. */
export class FileOptions {
  #runner;
  #form;
  #apply;
  /** @type {Set<unknown>} the options that were set since the last file was read */
  #fresh = new Set();
  /** @type {{name: string, input: HTMLInputElement, task: import("./runner.js").Task} | undefined} */
  #last;
  /** @type {File | undefined} the last that was not refused */
  #opened;

  /**
   * @param {string} id
   * @param {import("./runner.js").Runner} runner
   */
  constructor(id, runner) {
    this.#runner = runner;
    this.#form = byId(id, HTMLFormElement);
    this.#apply = byId(`${id}-apply`, HTMLButtonElement);
    this.#form.addEventListener("input", ({ target }) => this.#fresh.add(target));
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#last) runner.restart(this.#last.task);
    });
  }

  get #controls() {
    return [...this.#form.querySelectorAll("input"), ...this.#form.querySelectorAll("select")];
  }

  /**
   * Opens each file that is chosen in an input, even the same one twice.
   * @param {string} id
   * @param {Opener} opener
   */
  connect(id, opener) {
    const input = byId(id, HTMLInputElement);
    input.addEventListener("change", () => {
      const file = input.files?.[0];
      input.value = "";
      if (!file) return;
      // One file may hold both the features and the labels, each with options of its own.
      if (file.name !== this.#last?.name || input !== this.#last.input) this.forgetFile();
      this.#last = { name: file.name, input, task: (client) => this.#read(client, file, input, opener) };
      Object.assign(this.#apply, { hidden: false, textContent: `Apply to ${file.name}` });
      this.#runner.update(this.#last.task);
    });
  }

  /** Clears the last file's options, which must not change the next one unseen. */
  forgetFile() {
    for (const control of this.#controls) if (!this.#fresh.has(control)) control.value = "";
    this.#last = undefined;
    this.#apply.hidden = true;
    this.#mark(undefined);
  }

  /**
   * @param {Client} client
   * @param {File} file
   * @param {HTMLInputElement} input
   * @param {Opener} opener
   */
  async #read(client, file, input, opener) {
    client.report(`Opening ${file.name}`);
    const options = Object.fromEntries(this.#controls.filter(({ value }) => value).map(({ name, value }) => [name, value]));
    this.#fresh.clear();
    this.#mark(undefined);
    const bytes = await file.arrayBuffer().catch(() => Promise.reject(new ChangedFile(file, input)));
    await opener(client, new File([bytes], file.name), options, file === this.#opened).catch((error) => {
      this.#mark(error);
      throw error;
    });
    this.#opened = file;
  }

  /**
   * Unfolds the form if a refusal names any of its options, and marks the one at fault.
   * @param {unknown} error
   */
  #mark(error) {
    const named = error instanceof Problem ? error.message.split(/\W+/) : [];
    for (const control of this.#controls) {
      control.ariaInvalid = String(error instanceof Problem && error.field.split(".").at(-1) === control.name);
      if (named.includes(control.name)) this.#form.closest("details")?.setAttribute("open", "");
    }
  }
}

/**
 * Gives a dropped file to the input that it lands on.
 * @param {string} id of the input that takes those that land elsewhere
 */
export function connectDrop(id) {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    const under = event.target instanceof Element && event.target.closest(":has(> label > [type=file])")?.querySelector("[type=file]");
    const input = under instanceof HTMLInputElement ? under : byId(id, HTMLInputElement);
    // Emptying the input would empty the event's own list.
    const copy = new DataTransfer();
    copy.items.add(file);
    Object.assign(input, { files: copy.files }).dispatchEvent(new Event("change"));
  });
}
