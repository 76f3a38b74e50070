// Calls to the public API.

/**
 * One operation, which the page can run, download as CSV or show as a command.
 * @typedef {object} Call
 * @property {string} operation
 * @property {string} graph the id of a stored graph
 * @property {Record<string, unknown>} fields
 */

/** @typedef {(label: string, stage?: string, progress?: number) => void} Report */

const keyName = "eigenserve-key";
const busyAttempts = 3;
const pollInterval = 200;

export const apiKey = {
  get: () => sessionStorage.getItem(keyName) ?? "",
  /** @param {string} key */
  set: (key) => sessionStorage.setItem(keyName, key.trim()),
};

/** A refusal, in the server's words. */
export class Problem extends Error {
  /**
   * @param {string} message
   * @param {string} code
   * @param {string} field
   */
  constructor(message, code = "", field = "") {
    super(message);
    this.code = code;
    this.field = field;
  }
}

/** @param {Response} response */
async function problemOf(response) {
  // A proxy's own error page is not JSON.
  const { detail, field, code } = await response.json().catch(() => ({}));
  if (!detail) return new Problem(`The server answered ${response.status} ${response.statusText}`);
  return new Problem(field && !detail.startsWith(field) ? `${field}: ${detail}` : detail, code, field);
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {Call} call */
export const pathOf = (call) => `v1/${call.operation}?graph=${call.graph}`;

/** Makes the requests of one piece of work, which signal ends. */
export class Client {
  /**
   * @param {AbortSignal | null} signal
   * @param {Report} report
   */
  constructor(signal, report) {
    this.signal = signal;
    this.report = report;
  }

  /**
   * @param {string} path
   * @param {{method?: string, body?: BodyInit, headers?: Record<string, string>}} request
   */
  async send(path, request = {}) {
    const headers = new Headers(request.headers);
    if (apiKey.get()) headers.set("Authorization", `Bearer ${apiKey.get()}`);
    for (let attempt = 1; ; attempt++) {
      const response = await fetch(path, { ...request, headers, signal: this.signal }).catch((cause) => {
        throw new Error("The server did not answer. Is it still running?", { cause });
      });
      if (response.ok) return response;
      const problem = await problemOf(response);
      if (problem.code !== "busy" || attempt === busyAttempts) throw problem;
      this.report("Waiting for a busy server");
      await pause(1000 * (Number(response.headers.get("Retry-After")) || 1));
    }
  }

  /** @param {string} path */
  async get(path) {
    return (await this.send(path)).json();
  }

  /**
   * Posts fields as JSON or, if one of them is a file, as a form.
   * @param {string} path
   * @param {Record<string, unknown>} fields
   * @param {Record<string, string>} headers
   */
  post(path, fields, headers = {}) {
    if (!Object.values(fields).some((value) => value instanceof File)) {
      return this.send(path, { method: "POST", body: JSON.stringify(fields), headers: { ...headers, "Content-Type": "application/json" } });
    }
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.set(name, value instanceof File ? value : JSON.stringify(value));
    return this.send(path, { method: "POST", body, headers });
  }

  /** @param {Call} call */
  async run(call) {
    return (await this.post(pathOf(call), call.fields)).json();
  }

  /**
   * Runs a call as a job, reports its progress, and cancels it if the signal ends.
   * @param {Call} call
   * @param {string} label
   */
  async runAsJob(call, label) {
    const response = await this.post(pathOf(call), call.fields, { Prefer: "respond-async" });
    const job = `v1/jobs/${response.headers.get("Location")?.split("/").at(-1)}`;
    try {
      for (;;) {
        const { status, stage, progress } = await this.get(job);
        if (status !== "queued" && status !== "running") return await this.get(`${job}/result`);
        this.report(label, stage || status, progress);
        await pause(pollInterval);
      }
    } finally {
      // A job that cannot be cancelled just runs to its end.
      if (this.signal?.aborted) new Client(null, () => {}).send(job, { method: "DELETE" }).catch(() => {});
    }
  }
}
