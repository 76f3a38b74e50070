// Where graphs come from: the examples, the user's files, or an id in the address.

import { byId, on, onFile } from "./dom.js";
import { examples } from "./examples.js";
import { columnsOf, describeGraph, storeGraph } from "./graph.js";
import { centred } from "./layout.js";

/** @typedef {(graph: import("./graph.js").Graph, laplacian: string) => void} OnGraph */

const buttons = [...byId("examples", HTMLElement).querySelectorAll("button")];
const options = byId("file-form", HTMLFormElement);

/** @param {string} example none, if it is empty */
function markExample(example) {
  for (const button of buttons) button.ariaPressed = String(button.value === example);
}

/**
 * @param {string} example
 * @param {OnGraph} onGraph
 * @returns {import("./runner.js").Task}
 */
function fromExample(example, onGraph) {
  return async (client) => {
    const { name, laplacian, build } = examples[example];
    const { graph, points } = build();
    const [x, y] = columnsOf(points);
    onGraph({ ...(await storeGraph(client, name, { graph })), coordinates: centred(x, y) }, laplacian);
    markExample(example);
  };
}

/**
 * @param {File} file
 * @param {OnGraph} onGraph
 * @returns {import("./runner.js").Task}
 */
function fromFile(file, onGraph) {
  return async (client) => {
    const given = [...new FormData(options)].filter(([, value]) => value !== "");
    const fields = Object.fromEntries(given.map(([name, value]) => [name, name === "neighbors" ? Number(value) : value]));
    onGraph(await storeGraph(client, file.name, { graph: file, ...fields }), "normalized");
    markExample("");
  };
}

/**
 * @param {string} id
 * @param {OnGraph} onGraph
 * @returns {import("./runner.js").Task}
 */
function fromStore(id, onGraph) {
  return async (client) => {
    if (!/^[0-9a-f]{64}$/.test(id)) throw new Error("The graph in the address must be an id of 64 hexadecimal digits.");
    onGraph(await describeGraph(client, `Graph ${id.slice(0, 8)}`, await client.get(`v1/graphs/${id}`)), "normalized");
  };
}

/** @param {(file: File) => void} listener */
function onDrop(listener) {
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
    listener(file);
  });
}

/**
 * Connects the controls that choose a graph, and loads the first one.
 * @param {import("./runner.js").Runner} runner
 * @param {OnGraph} onGraph
 */
export function connectSources(runner, onGraph) {
  /** @type {File | undefined} the file that a change of options sends again */
  let lastFile;
  /** @param {File} file */
  const open = (file) => runner.restart(fromFile((lastFile = file), onGraph));
  onFile("graph-file", open);
  onDrop(open);
  on("file-form", "change", () => lastFile && open(lastFile));
  for (const button of buttons) {
    button.addEventListener("click", () => {
      lastFile = undefined;
      runner.restart(fromExample(button.value, onGraph));
    });
  }
  const id = new URLSearchParams(location.search).get("graph");
  runner.restart(id ? fromStore(id, onGraph) : fromExample("sensors", onGraph));
}
