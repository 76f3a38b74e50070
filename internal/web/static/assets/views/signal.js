// A signal on the graph, and its Fourier coefficients.

import { ofSignal } from "../colouring.js";
import { echo } from "../graph.js";
import { energy, percent } from "../numbers.js";
import { currentSignal } from "../signals.js";

/** @type {import("../main.js").View} */
export async function signal(client, basis, positions) {
  const { name, values } = currentSignal(basis.graph, positions);
  const eigenvalues = await basis.eigenvalues(client);
  const coefficients = await basis.coefficients(client, values);
  const sizes = coefficients.map(Math.abs);
  const low = Math.ceil(basis.complete ? basis.size / 10 : basis.size);
  const call = basis.call("gft", { signal: values, ...basis.limit });
  return {
    colouring: ofSignal(name, values),
    title: basis.complete ? "Fourier coefficients" : `The ${basis.size} lowest Fourier coefficients`,
    note: "How much of each mode the signal holds. A smooth signal gathers on the left; noise spreads evenly.",
    chart: { across: "frequency", layers: [{ style: "stems", x: eigenvalues, y: coefficients }] },
    figures: {
      "Strongest mode": String(sizes.reduce((best, size, i) => (size > sizes[best] ? i : best), 0)),
      [`Energy in the lowest ${low}`]: percent(energy(coefficients.slice(0, low)) / energy(values)),
    },
    call,
    downloads: [{ name: "coefficients.csv", call }, { name: "signal.csv", call: echo(basis.graph, values) }],
  };
}
