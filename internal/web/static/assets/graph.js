// A stored graph, with what the page needs to draw it.

import { counted } from "./numbers.js";

/** @typedef {import("./client.js").Client} Client */
/** @typedef {import("./layout.js").Positions} Positions */

/**
 * @typedef {object} Graph
 * @property {string} id
 * @property {string} name
 * @property {string} summary
 * @property {number} size the number of nodes
 * @property {number} components
 * @property {string[]} nodes their ids
 * @property {Int32Array} edges the two ends of each edge in turn
 * @property {Float64Array} degrees
 * @property {Positions} [coordinates]
 * @property {import("./signals.js").Signal[]} signals from the user's files
 */

const mostNodes = 200_000;
const mostEdges = 1_000_000;

/**
 * @param {Client} client
 * @param {string} name
 * @param {Record<string, unknown>} fields
 */
export async function storeGraph(client, name, fields) {
  client.report(`Opening ${name}`);
  return describeGraph(client, name, await (await client.post("v1/graphs", fields)).json());
}

/**
 * @param {Client} client
 * @param {string} name
 * @param {{id: string, num_nodes: number, num_edges: number, components: number, weight?: string}} info
 * @returns {Promise<Graph>}
 */
export async function describeGraph(client, name, { id, num_nodes: size, num_edges: edgeCount, components, weight }) {
  const summary = [counted(size, "node"), counted(edgeCount, "edge"), counted(components, "component")].join(" · ");
  if (size > mostNodes || edgeCount > mostEdges) {
    throw new Error(`The page draws up to ${counted(mostNodes, "node")} and ${counted(mostEdges, "edge")}, and this graph has ${summary}. It is stored: use the API with the id ${id}.`);
  }
  client.report(`Drawing ${name}`);
  const [{ nodes }, { rows, cols, values }] = await Promise.all([
    client.send(`v1/graphs/${id}/nodes`).then(async (reply) => JSON.parse(await reply.text(), keepDigits)),
    client.run({ operation: "laplacian", graph: id, fields: { laplacian: "combinatorial" } }),
  ]);
  const ends = [];
  const degrees = new Float64Array(size);
  for (let entry = 0; entry < rows.length; entry++) {
    if (rows[entry] < cols[entry]) ends.push(rows[entry], cols[entry]);
    if (rows[entry] === cols[entry]) degrees[rows[entry]] = values[entry];
  }
  const weights = weight ? ` · weights from “${weight}”` : "";
  return { id, name, summary: summary + weights, size, components, nodes, edges: Int32Array.from(ends), degrees, signals: [] };
}

/**
 * Reads numbers as their text, since an id may have more digits than a double.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  return typeof value === "number" ? (context?.source ?? String(value)) : value;
}

/**
 * The call that returns a signal as it is, through the filter g(λ) = 1. So the
 * server reads and writes the page's files, and matches their rows to the nodes.
 * @param {Graph} graph
 * @param {File | number[]} signal
 * @returns {import("./client.js").Call}
 */
export function echo(graph, signal) {
  const filter = { kind: "polynomial", coefficients: [1] };
  // The normalized Laplacian's scaling by √degree could change a last digit.
  return { operation: "filter", graph: graph.id, fields: { signal, filter, method: "chebyshev", laplacian: "combinatorial" } };
}

/**
 * Reads a file of one row a node.
 * @param {Client} client
 * @param {Graph} graph
 * @param {File} file
 * @returns {Promise<{names: string[] | undefined, columns: number[][]}>}
 */
export async function readColumns(client, graph, file) {
  client.report(`Reading ${file.name}`);
  /** @type {{signal: (number | number[])[], columns?: string[]}} */
  const reply = await client.run(echo(graph, file));
  return { names: reply.columns, columns: columnsOf(reply.signal) };
}

/** @param {(number | number[])[]} signal one value or one row for each node */
export function columnsOf(signal) {
  const rows = signal.map((row) => (Array.isArray(row) ? row : [row]));
  return rows[0].map((_, column) => rows.map((row) => row[column]));
}
