// The chart beside the graph, in SVG.

import { byId } from "./dom.js";
import { brief, extent } from "./numbers.js";

/**
 * @typedef {object} Layer
 * @property {"dots" | "stems" | "faint" | "curve" | "marker"} style
 * @property {number[]} x
 * @property {number[]} y
 */

/**
 * The vertical axis takes in 0.
 * @typedef {object} Chart
 * @property {"index" | "frequency"} across
 * @property {number} [first] where the horizontal axis starts, if not at 0
 * @property {Layer[]} layers
 * @property {(x: number) => void} [onPick]
 */

const svg = byId("chart", SVGSVGElement);
const margin = { left: 46, right: 14, top: 10, bottom: 36 };
/** Frequencies, and more modes than this, go on a square-root scale, which gives the low ones room. */
const mostEvenModes = 100;

/** @type {Chart | undefined} */
let shown;
/** @type {(pixel: number) => number} */
let valueAt = () => 0;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  svg.append(shape);
}

/**
 * The least of 1, 2 or 5 times a power of ten that is at least size.
 * @param {number} size
 */
function roundUp(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([1, 2, 5].find((factor) => factor * power >= size) ?? 10);
}

/**
 * Even ticks, the first at or below low and the last at or above high.
 * @param {number} low
 * @param {number} high
 */
function ticksAround(low, high, leastStep = 0) {
  if (high === low) high = low + 1;
  const step = Math.max(leastStep, roundUp((high - low) / 6));
  const first = Math.floor(low / step + 1e-6);
  return Array.from({ length: Math.ceil(high / step - 1e-6) - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {number} high */
function rootTicks(high) {
  const leastGap = 0.13 * Math.sqrt(high);
  const ticks = [0];
  for (let tick = 0; (tick = roundUp((Math.sqrt(tick) + leastGap) ** 2)) <= 1.03 * high;) ticks.push(tick);
  return ticks;
}

/**
 * @param {Layer} layer
 * @param {(value: number) => number} toX
 * @param {(value: number) => number} toY
 */
function addLayer({ style, x, y }, toX, toY) {
  const places = x.map((value, i) => `${toX(value).toFixed(1)} ${toY(y[i]).toFixed(1)}`);
  const dots = places.map((place) => `M${place}h0`).join("");
  const stems = places.map((place) => `M${place}V${toY(0)}`).join("");
  if (style === "dots") add("path", { class: style, d: dots, "stroke-width": x.length > 100 ? 3 : 5 });
  if (style === "stems" || style === "faint") add("path", { class: style, d: stems, "stroke-width": x.length > 100 ? 1.2 : 2.5 });
  if (style === "marker") {
    add("path", { class: "guide", d: stems });
    add("path", { class: style, d: dots });
  }
  if (style === "curve") {
    add("path", { class: "area", d: `M${toX(x[0])} ${toY(0)}L${places.join("L")}V${toY(0)}z` });
    add("path", { class: style, d: `M${places.join("L")}` });
  }
}

function redraw() {
  if (!shown) return;
  const { across, first = 0, layers } = shown;
  const { width, height } = svg.getBoundingClientRect();
  const [right, bottom] = [width - margin.right, height - margin.bottom];
  const span = extent(layers.flatMap((layer) => layer.x))[1] - first || 1;
  const ticks = ticksAround(...extent([0, ...layers.flatMap((layer) => layer.y)]));
  const [low, high] = extent(ticks);
  const power = across === "index" && span <= mostEvenModes ? 1 : 0.5;
  /** @param {number} value */
  const toX = (value) => margin.left + (right - margin.left) * ((value - first) / span) ** power;
  /** @param {number} value */
  const toY = (value) => bottom - ((bottom - margin.top) * (value - low)) / (high - low);
  valueAt = (pixel) => first + span * Math.max(0, Math.min(1, (pixel - margin.left) / (right - margin.left))) ** (1 / power);

  svg.replaceChildren();
  for (const tick of ticks) {
    add("path", { class: tick === 0 ? "faint" : "grid", d: `M${margin.left} ${Math.round(toY(tick)) + 0.5}H${right}` });
    add("text", { x: margin.left - 8, y: toY(tick) + 4, "text-anchor": "end" }, brief(tick));
  }
  const marks = power === 1 ? ticksAround(first, first + span, 1).filter((index) => index >= first && index <= first + span) : rootTicks(span).map((tick) => first + tick);
  for (const mark of marks) {
    add("text", { x: toX(mark), y: bottom + 17, "text-anchor": "middle" }, across === "index" ? String(mark) : brief(mark));
  }
  const caption = (across === "index" ? "mode" : "eigenvalue λ") + (power === 1 ? "" : ", on a square-root scale");
  add("text", { x: (margin.left + right) / 2, y: height - 3, "text-anchor": "middle" }, caption);
  for (const layer of layers) addLayer(layer, toX, toY);
}

/** @param {Chart} chart */
export function showChart(chart) {
  shown = chart;
  svg.classList.toggle("pickable", Boolean(chart.onPick));
  redraw();
}

/** @param {PointerEvent} event */
function pick(event) {
  if (event.buttons === 1) shown?.onPick?.(valueAt(event.clientX - svg.getBoundingClientRect().left));
}

svg.addEventListener("pointerdown", pick);
svg.addEventListener("pointermove", pick);
new ResizeObserver(redraw).observe(svg);
