// Where graphs come from: the examples, the user's files, or an id in the address.

import { Problem } from "./client.js";
import { byId, on, onFile } from "./dom.js";
import { examples } from "./examples.js";
import { columnsOf, describeGraph, readColumns, storeGraph } from "./graph.js";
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
 * Opens the options if a refusal names any, and marks those.
 * @param {unknown} error none, if the file was taken
 */
function markOptions(error) {
  const named = error instanceof Problem ? error.message.split(/\W+/) : [];
  for (const option of options.elements) {
    const name = option.getAttribute("name") ?? "";
    option.ariaInvalid = String(error instanceof Problem && error.field === name);
    if (named.includes(name)) byId("file-options", HTMLDetailsElement).open = true;
  }
}

/**
 * @param {File} file
 * @param {OnGraph} onGraph
 * @returns {import("./runner.js").Task}
 */
function fromFile(file, onGraph) {
  return async (client) => {
    const fields = Object.fromEntries([...new FormData(options)].filter(([, value]) => value !== ""));
    markOptions(undefined);
    const graph = await storeGraph(client, file.name, { graph: file, ...fields }).catch((error) => {
      markOptions(error);
      throw error;
    });
    if (fields.neighbors || fields.format === "points") {
      const { columns } = await readColumns(client, graph, file);
      if (columns.length === 2) graph.coordinates = centred(columns[0], columns[1]);
    }
    onGraph(graph, "normalized");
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
  // One file's options must not change the next file's graph unseen.
  const forgetFile = () => {
    if (lastFile) options.reset();
    lastFile = undefined;
    markOptions(undefined);
  };
  /** @param {File} file */
  const open = (file) => {
    forgetFile();
    runner.restart(fromFile((lastFile = file), onGraph));
  };
  onFile("graph-file", open);
  onDrop(open);
  on("file-form", "change", () => lastFile && runner.restart(fromFile(lastFile, onGraph)));
  for (const button of buttons) {
    button.addEventListener("click", () => {
      forgetFile();
      runner.restart(fromExample(button.value, onGraph));
    });
  }
  const id = new URLSearchParams(location.search).get("graph");
  runner.restart(id ? fromStore(id, onGraph) : fromExample("sensors", onGraph));
}
