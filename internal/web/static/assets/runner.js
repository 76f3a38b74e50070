// Runs the page's work one piece at a time, and shows its progress and errors.

import { Client, Problem } from "./client.js";
import { byId, on, setText } from "./dom.js";

/** @typedef {(client: Client) => Promise<void>} Task */

/** Work that ends sooner shows no progress bar. */
const patience = 300;

const work = byId("work", HTMLElement);
const progress = byId("progress", HTMLElement);
const bar = byId("progress-bar", HTMLProgressElement);
const banner = byId("error", HTMLElement);

/** What the work was doing when it last reported, which heads its error. */
let activity = "";

/** @type {import("./client.js").Report} */
function report(label, stage, share) {
  activity = label;
  setText("progress-text", stage ? `${label} (${stage})` : label);
  if (share) bar.value = share;
  else bar.removeAttribute("value");
}

/**
 * @param {string} title
 * @param {string} message
 */
function showError(title, message) {
  setText("error-title", title);
  setText("error-text", message);
  banner.hidden = false;
  banner.scrollIntoView({ block: "nearest" });
}

export class Runner {
  /** @type {Task[]} */
  #waiting = [];
  /** @type {Task[]} */
  #failed = [];
  #stale = false;
  /** Until a task has succeeded there is nothing to draw, so each run tries the failed ones again. */
  #empty = true;
  /** @type {AbortController | undefined} */
  #running;
  #draw;
  #onProblem;

  /**
   * @param {Task} draw brings the page up to date with its controls
   * @param {(problem: Problem) => void} onProblem
   */
  constructor(draw, onProblem) {
    this.#draw = draw;
    this.#onProblem = onProblem;
    on("retry", "click", () => this.retry());
    on("cancel", "click", () => {
      this.#running?.abort();
      this.#stale = false;
      showError(`${activity} was cancelled`, "");
    });
  }

  /**
   * Runs tasks and then draws. Calls during a run merge into one more run, so
   * a dragged slider never has more than one request on its way.
   * @param {...Task} tasks
   */
  update(...tasks) {
    this.#waiting.push(...tasks);
    this.#stale = true;
    if (!this.#running) this.#runUntilFresh();
  }

  /**
   * Like update, but gives up the work in hand.
   * @param {...Task} tasks
   */
  restart(...tasks) {
    if (tasks.length > 0) this.#waiting = [];
    this.#running?.abort();
    this.update(...tasks);
  }

  retry() {
    this.update(...this.#failed);
  }

  async #runUntilFresh() {
    work.ariaBusy = "true";
    while (this.#stale) {
      this.#stale = false;
      this.#running = new AbortController();
      const tasks = this.#waiting.splice(0);
      await this.#run(this.#empty && tasks.length === 0 ? this.#failed : tasks, this.#running.signal);
    }
    this.#running = undefined;
    progress.hidden = true;
    work.ariaBusy = "false";
  }

  /**
   * @param {Task[]} tasks
   * @param {AbortSignal} signal
   */
  async #run(tasks, signal) {
    const client = new Client(signal, report);
    const reveal = setTimeout(() => (progress.hidden = false), patience);
    banner.hidden = true;
    try {
      for (; tasks.length > 0; tasks.shift()) await tasks[0](client);
      this.#empty = false;
      report("Computing");
      await this.#draw(client);
    } catch (error) {
      if (!signal.aborted) showError(`${activity} failed`, error instanceof Error ? error.message : String(error));
      if (error instanceof Problem) this.#onProblem(error);
    } finally {
      clearTimeout(reveal);
      this.#failed = tasks;
    }
  }
}
