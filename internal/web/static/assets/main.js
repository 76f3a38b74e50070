// Holds the graph in use, and draws the current view of it whenever a control changes.

import { Basis } from "./basis.js";
import { showChart } from "./chart.js";
import { apiKey } from "./client.js";
import { byId, make, on, onFile, setText } from "./dom.js";
import { Drawing } from "./drawing.js";
import { connectExports, showExports } from "./export.js";
import { readColumns } from "./graph.js";
import { centred } from "./layout.js";
import { Runner } from "./runner.js";
import { moveImpulse, offerSignals } from "./signals.js";
import { connectSources } from "./sources.js";
import { connectTabs, currentTab } from "./tabs.js";
import { followTheme } from "./theme.js";
import { clusters } from "./views/clusters.js";
import { filter } from "./views/filter.js";
import { signal } from "./views/signal.js";
import { spectrum } from "./views/spectrum.js";

/**
 * What a view puts on the page.
 * @typedef {object} Scene
 * @property {import("./colouring.js").Colouring} colouring
 * @property {string} title of the chart
 * @property {string} note
 * @property {import("./chart.js").Chart} chart
 * @property {Record<string, string>} figures
 * @property {import("./client.js").Call} call
 * @property {import("./export.js").Download[]} downloads
 */

/** @typedef {(client: import("./client.js").Client, basis: Basis, positions: import("./layout.js").Positions) => Promise<Scene>} View */
/** @typedef {import("./graph.js").Graph} Graph */

/** @type {Record<string, View>} */
const views = { spectrum, signal, filter, clusters };
const mostColumns = 100;

const laplacian = byId("laplacian", HTMLSelectElement);
const layout = byId("layout", HTMLSelectElement);
const keyDialog = byId("key-dialog", HTMLDialogElement);
const keyInput = byId("key", HTMLInputElement);

/** @type {Basis | undefined} */
let basis;
/** Whether the user has chosen this graph's Laplacian. */
let laplacianChosen = false;

/** @type {import("./runner.js").Task} */
async function draw(client) {
  if (!basis) return;
  if (basis.laplacian !== laplacian.value) basis = new Basis(basis.graph, laplacian.value);
  const { graph } = basis;
  const tab = currentTab();
  const positions = (layout.value === "coordinates" && graph.coordinates) || (await basis.layout(client));
  const scene = await views[tab](client, basis, positions);
  if (tab !== currentTab()) return;

  setText("graph-name", graph.name);
  setText("graph-facts", graph.summary);
  setText("chart-title", scene.title);
  setText("chart-note", scene.note);
  const figures = Object.entries(scene.figures).map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)));
  byId("figures", HTMLElement).replaceChildren(...figures);
  showExports(scene.call, scene.downloads);
  showChart(scene.chart);
  drawing.show({ graph, positions, colouring: scene.colouring });
}

/** @param {Graph} graph */
function offerLayouts(graph) {
  layout.options[0].disabled = !graph.coordinates;
  layout.selectedIndex = graph.coordinates ? 0 : 1;
}

function askForKey() {
  keyInput.value = apiKey.get();
  keyDialog.returnValue = "";
  keyDialog.showModal();
}

/**
 * Reads each file chosen in an input as columns of values on the nodes.
 * @param {string} id
 * @param {(graph: Graph, signals: import("./signals.js").Signal[]) => void} use
 */
function onColumns(id, use) {
  onFile(id, (file) => runner.update(async (client) => {
    if (!basis) return;
    const { names, columns } = await readColumns(client, basis.graph, file);
    /** @param {number} j */
    const nameOf = (j) => names?.[j] || (columns.length > 1 ? `${file.name}, column ${j}` : file.name);
    use(basis.graph, columns.slice(0, mostColumns).map((values, j) => ({ name: nameOf(j), values })));
  }));
}

const runner = new Runner(draw, ({ code }) => code === "unauthorized" && askForKey());
const drawing = new Drawing((node) => ["signal", "filter"].includes(currentTab()) && moveImpulse(node) && runner.update());

followTheme(() => drawing.repaint());
connectTabs(() => runner.update());
connectExports(runner);
for (const id of ["mode", "signal", "filter", "parameter", "shown", "clusters", "eigengap", "layout"]) on(id, "input", () => runner.update());
on("laplacian", "input", () => {
  laplacianChosen = true;
  runner.restart();
});

on("open-key", "click", askForKey);
on("key-dialog", "close", () => {
  if (keyDialog.returnValue !== "save") return;
  apiKey.set(keyInput.value);
  runner.retry();
});

onColumns("signal-file", (graph, signals) => {
  // Smoothing with the normalized Laplacian would turn equal readings into multiples of √degree.
  if (!laplacianChosen) laplacian.value = "combinatorial";
  graph.signals = signals;
  offerSignals(graph, 0);
});
onColumns("coordinates-file", (graph, [x, y]) => {
  if (!y) throw new Error("Coordinates need two columns, x and y, and this file has one.");
  graph.coordinates = centred(x.values, y.values);
  offerLayouts(graph);
});

connectSources(runner, (graph, kind) => {
  laplacian.value = kind;
  laplacianChosen = false;
  basis = new Basis(graph, kind);
  offerLayouts(graph);
  offerSignals(graph);
});
