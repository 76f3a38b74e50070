// The nodes' colours and their legend. Blue against orange, and the hues of
// the groups, stay distinct with each common kind of colour blindness.

import { make } from "./dom.js";
import { brief, counted, extent } from "./numbers.js";

/**
 * @typedef {object} Colouring
 * @property {Uint8Array} shades each node's index into the palette
 * @property {(dark: boolean) => Shade[]} palette in the order of drawing
 * @property {(dark: boolean) => HTMLElement[]} legend
 * @property {(node: number) => string} describe
 */

/** @typedef {{colour: string, square?: boolean}} Shade */

/** From the lowest value to the highest. The middle is close to the background. */
const ramps = {
  light: [[16, 62, 140], [82, 151, 214], [228, 228, 226], [240, 148, 62], [160, 52, 6]],
  dark: [[150, 214, 255], [52, 128, 212], [58, 64, 78], [214, 112, 30], [255, 208, 138]],
};
/** The number of shades on each side of the middle. */
const steps = 32;

/**
 * @param {number} place from −1 to 1
 * @param {boolean} dark
 */
function rampColour(place, dark) {
  const stops = dark ? ramps.dark : ramps.light;
  const along = ((place + 1) / 2) * (stops.length - 1);
  const stop = Math.min(Math.floor(along), stops.length - 2);
  return `rgb(${stops[stop].map((low, channel) => Math.round(low + (along - stop) * (stops[stop + 1][channel] - low))).join(" ")})`;
}

/**
 * Colours by distance from 0. A few outliers go off the scale, so that they do not wash out the rest.
 * @param {string} title
 * @param {number[]} values
 * @param {number} middle
 * @returns {Colouring}
 */
export function diverging(title, values, middle = 0) {
  const distances = new Float64Array(values).map((value) => Math.abs(value - middle)).sort();
  const farthest = distances[distances.length - 1];
  const usual = distances[Math.floor(0.995 * distances.length)];
  const reach = (usual > 0.01 * farthest ? usual : farthest) || 1;
  // Shades alternate in sign as they grow, so the strongest are drawn on top.
  const shades = new Uint8Array(values.length).map((_, node) => {
    const offset = values[node] - middle;
    return 2 * Math.round(steps * Math.min(Math.abs(offset) / reach, 1)) + Number(offset > 0);
  });
  const digits = 3 + Math.min(10, Math.max(0, Math.floor(Math.log10(Math.abs(middle) / reach))));
  const [below, above] = reach < 0.99 * farthest ? ["≤ ", "≥ "] : ["", ""];
  const ends = [below + brief(middle - reach, digits), brief(middle, digits), above + brief(middle + reach, digits)];
  return {
    shades,
    palette: (dark) => Array.from({ length: 2 * steps + 2 }, (_, shade) => ({ colour: rampColour(((shade % 2 ? 1 : -1) * (shade >> 1)) / steps, dark) })),
    describe: (node) => brief(values[node], digits + 1),
    legend(dark) {
      const ramp = make("div", "ramp");
      ramp.style.background = `linear-gradient(to right, ${[-1, -0.5, 0, 0.5, 1].map((place) => rampColour(place, dark))})`;
      return [make("strong", "", title), ramp, make("div", "ends", ...ends.map((end) => make("span", "", end)))];
    },
  };
}

/**
 * Colours a signal about 0 or, if it lies far from 0 as temperatures in kelvin do, about its middle.
 * @param {string} title
 * @param {number[]} values
 */
export function ofSignal(title, values) {
  const [low, high] = extent(values);
  const offset = Math.min(Math.abs(low), Math.abs(high)) > (high - low) / 4 && low * high > 0 && high - low > 1e-9 * Math.abs(high);
  return diverging(title, values, offset ? (low + high) / 2 : 0);
}

/** Okabe and Ito's colours. Groups past them repeat the hues as squares. */
const hues = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d8cb2a", "#858c99"];
/** @type {Shade[]} */
const groupShades = [false, true].flatMap((square) => hues.map((colour) => ({ colour, square })));

/**
 * @param {number[]} labels
 * @param {number[]} sizes of the clusters
 * @returns {Colouring}
 */
export function ofClusters(labels, sizes) {
  return {
    shades: Uint8Array.from(labels, (label) => label % groupShades.length),
    palette: () => groupShades,
    describe: (node) => `cluster ${labels[node]}`,
    legend() {
      const swatches = sizes.slice(0, groupShades.length).map((size, label) => {
        const mark = make("i", groupShades[label].square ? "square" : "");
        mark.style.background = groupShades[label].colour;
        return make("span", "", mark, size.toLocaleString("en"));
      });
      const repeats = sizes.length > groupShades.length ? `; the colours repeat after ${groupShades.length}` : "";
      return [make("strong", "", `Nodes in ${counted(sizes.length, "cluster")}${repeats}`), make("div", "swatches", ...swatches)];
    },
  };
}
