// Where graphs and their data come from: the examples, the user's files, or ids in the address.

import { Problem } from "./client.js";
import { readCoordinates } from "./coordinates.js";
import { examples } from "./examples.js";
import { connectDrop, FileOptions } from "./files.js";
import { describeGraph } from "./graph.js";
import { Latest } from "./latest.js";
import { change, forget, remember, setting } from "./settings.js";
import { readTable, roles, storeTable, useSource } from "./tables.js";

/** @typedef {import("./client.js").Client} Client */
/** @typedef {import("./graph.js").Graph} Graph */

const buttons = [...document.querySelectorAll("button")].filter((button) => button.matches("[data-examples] *"));
/** The settings that mean the same on any graph. */
const lasting = ["view", "filter", "parameter", "shown", "clusters"];

/** @type {Latest<Graph>} */
const latest = new Latest();

/**
 * @param {Client} client
 * @param {string} reference an id or a name
 */
function storedGraph(client, reference) {
  return latest.of(["stored", reference], async () => {
    if (!/^[A-Za-z0-9][\w.-]{0,63}$/.test(reference)) throw new Error(`“${reference}” is not the id or the name of a graph.`);
    return describeGraph(client, await client.get(`v1/graphs/${reference}`));
  });
}

/**
 * The graph that the address names.
 * @param {Client} client
 * @returns {Promise<Graph>}
 */
export function currentGraph(client) {
  const key = setting("graph") ? "" : setting("example") || "sensors";
  for (const button of buttons) button.ariaPressed = String(button.value === key);
  client.report("Opening the graph in the address");
  if (!key) return storedGraph(client, setting("graph"));
  return latest.of(["example", key], async () => {
    if (!Object.hasOwn(examples, key)) throw new Error(`There is no example “${key}”. Choose one from the list.`);
    client.report(`Opening ${examples[key].name}`);
    const example = { ...examples[key], ...examples[key].build() };
    return { ...(await describeGraph(client, await client.store("graphs", { graph: example.graph }))), example };
  });
}

/** Leaves only what does not belong to the graph in use. */
function leaveGraph() {
  forget((name) => !lasting.includes(name) && (name !== "signal" || /^\d/.test(setting(name))));
}

/**
 * Stores the points that a graph was made from, if they can be drawn as they are.
 * @param {Client} client
 * @param {Graph} graph
 * @param {File} file
 * @param {Record<string, string>} options
 */
async function pointsOf(client, graph, file, options) {
  try {
    const { shape, ...source } = await storeTable(client, graph, file, options);
    if (shape[1] === 2 || (shape[1] <= 16 && (await readTable(client, graph, "coordinates", source)).axes)) return source;
  } catch (error) {
    if (!(error instanceof Problem && error.code === "invalid")) throw error;
  }
  return undefined;
}

/** @type {import("./files.js").Opener} */
async function openGraph(client, file, options, isReadAnew) {
  const { id, format, weight, coordinates } = await client.store("graphs", { graph: file, ...options });
  const graph = await storedGraph(client, id);
  const columns = coordinates ? JSON.stringify(coordinates) : options.columns;
  const layout = { ...(options.header && { header: options.header }), ...(columns && { columns }) };
  const points = format === "points" ? await pointsOf(client, graph, file, layout) : undefined;
  remember();
  // The same file keeps the data that were loaded for it. Another under its name may have other nodes in the same rows.
  if (file.name !== setting("name") || !(isReadAnew || id === setting("graph"))) leaveGraph();
  if (points || setting("coordinates.name") === file.name) useSource("coordinates", points);
  const readAs = weight ? `weights from “${weight}”` : coordinates && `joined by “${coordinates.join("”, “")}”`;
  change({ graph: id, name: file.name, read: readAs, trained: "" });
}

/** What a new table changes beside its own settings. */
const afterLoading = {
  readings: { signal: "", time: "" },
  coordinates: { layout: "", zoom: "" },
  features: { trained: "" },
  labels: { trained: "" },
};

/**
 * @param {import("./tables.js").Role} role
 * @returns {import("./files.js").Opener}
 */
function tableOpener(role) {
  return async (client, file, options) => {
    const graph = await currentGraph(client);
    client.report(`Opening ${file.name}`);
    const source = await storeTable(client, graph, file, options);
    // Features may be many, and are checked once there are labels.
    if (role !== "features") await readTable(client, graph, role, source);
    if (role === "coordinates") await readCoordinates(client, graph, source);
    remember();
    useSource(role, source);
    change(afterLoading[role]);
  };
}

/**
 * Connects the controls that choose a graph or load a file.
 * @param {import("./runner.js").Runner} runner
 */
export function connectSources(runner) {
  const [graphOptions, tableOptions] = ["graph-options", "table-options"].map((id) => new FileOptions(id, runner));
  graphOptions.connect("graph-file", openGraph);
  for (const role of roles) tableOptions.connect(`${role}-file`, tableOpener(role));
  connectDrop("graph-file");
  for (const button of buttons) {
    button.addEventListener("click", () => {
      graphOptions.forgetFile();
      tableOptions.forgetFile();
      runner.restart(async () => {
        remember();
        leaveGraph();
        change({ example: button.value });
      });
    });
  }
}
