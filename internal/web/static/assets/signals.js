// The signal in use: one made from the nodes' places, or a column of the user's file.

import { byId } from "./dom.js";
import { seeded } from "./numbers.js";

/** @typedef {{name: string, values: number[]}} Signal */
/** @typedef {import("./layout.js").Positions} Positions */

const menu = byId("signal", HTMLSelectElement);

/** @type {{name: string, at: (x: number, y: number, noise: number, picked: boolean) => number}[]} */
const recipes = [
  { name: "Noisy wave", at: (x, y, noise) => Math.sin(3 * x + 0.6) * Math.cos(2.4 * y - 0.4) + 0.35 * noise },
  { name: "Two regions", at: (x, y) => (y > 0.35 * Math.sin(3 * x) + 0.01 ? 1 : -1) },
  { name: "Impulse", at: (_x, _y, _noise, picked) => Number(picked) },
  { name: "White noise", at: (_x, _y, noise) => noise },
];
const impulse = recipes.findIndex((recipe) => recipe.name === "Impulse");

let pickedNode = 0;
/** @type {{positions: Positions, choice: number, signal: Signal} | undefined} */
let made;

/**
 * Lists the recipes and the graph's own signals.
 * @param {import("./graph.js").Graph} graph
 * @param {number} [own] the one of those to select
 */
export function offerSignals(graph, own) {
  const previous = menu.selectedIndex > 0 && menu.selectedIndex < recipes.length ? menu.selectedIndex : 0;
  menu.replaceChildren(...[...recipes, ...graph.signals].map(({ name }) => new Option(name)));
  menu.selectedIndex = own === undefined ? previous : recipes.length + own;
  pickedNode = Math.floor(graph.size / 2);
}

/**
 * Moves the impulse, and reports whether it is the signal in use.
 * @param {number} node
 */
export function moveImpulse(node) {
  if (menu.selectedIndex !== impulse) return false;
  [pickedNode, made] = [node, undefined];
  return true;
}

/**
 * @param {import("./graph.js").Graph} graph
 * @param {Positions} positions
 * @returns {Signal}
 */
export function currentSignal(graph, positions) {
  const choice = menu.selectedIndex;
  if (choice >= recipes.length) return graph.signals[choice - recipes.length];
  if (made?.positions !== positions || made.choice !== choice) {
    const { name, at } = recipes[choice];
    const random = seeded(3);
    const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    // Four decimals keep the requests and the downloaded file short.
    const values = positions.x.map((x, node) => Math.round(1e4 * at(x, positions.y[node], normal(), node === pickedNode)) / 1e4);
    made = { positions, choice, signal: { name: choice === impulse ? "Impulse (click a node to move it)" : name, values } };
  }
  return made.signal;
}
