// Spectral clusters, and the eigenvalues that suggest their number.

import { ofClusters } from "../colouring.js";
import { byId, on, setText } from "../dom.js";
import { brief, extent } from "../numbers.js";

const mostClusters = 16;
const slider = byId("clusters", HTMLInputElement);
const eigengap = byId("eigengap", HTMLInputElement);

on("clusters", "input", () => (eigengap.checked = false));

/** @param {number} index of the last mode to use */
function pickCount(index) {
  slider.value = String(Math.round(index) + 1);
  slider.dispatchEvent(new Event("input"));
}

/** @type {import("../main.js").View} */
export async function clusters(client, basis) {
  slider.max = String(Math.min(mostClusters, basis.graph.size));
  const lowest = (await basis.eigenvalues(client)).slice(0, mostClusters + 1);
  const call = basis.call("cluster", eigengap.checked ? {} : { k: slider.valueAsNumber });
  /** @type {{labels: number[], conductance: number[]}} */
  const { labels, conductance } = await basis.solve(client, call, "Clustering");
  const sizes = Array(extent(labels)[1] + 1).fill(0);
  for (const label of labels) sizes[label]++;
  if (eigengap.checked) slider.value = String(sizes.length);
  setText("clusters-value", String(sizes.length));

  const used = lowest.slice(0, sizes.length);
  return {
    colouring: ofClusters(labels, sizes),
    title: "The lowest eigenvalues",
    note: "A graph with k loosely joined parts has k small eigenvalues and then a gap. Click one to cut there.",
    chart: {
      across: "index",
      layers: [{ style: "dots", x: [...lowest.keys()], y: lowest }, { style: "marker", x: [...used.keys()], y: used }],
      onPick: pickCount,
    },
    figures: {
      Smallest: extent(sizes)[0].toLocaleString("en"),
      Largest: extent(sizes)[1].toLocaleString("en"),
      "Worst conductance": brief(extent(conductance)[1]),
    },
    call,
    downloads: [{ name: "clusters.csv", call }],
  };
}
