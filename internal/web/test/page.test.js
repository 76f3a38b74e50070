// Run by `go test -tags browser ./test/page`, which starts the servers.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { press, settle, startBrowser } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

const { SERVER: server = "", KEYED_SERVER: keyedServer = "", KEY: key = "" } = process.env;
assert.ok(server, "Run these tests with: go test -tags browser ./test/page");

const scratch = mkdtempSync(join(tmpdir(), "eigenserve-page-"));
const browser = await startBrowser();
after(() => {
  rmSync(scratch, { recursive: true });
  return browser.close();
});

/**
 * Runs steps on a fresh page, which must log no error but for the statuses in refusals.
 * @param {string} name
 * @param {(page: Page, t: import("node:test").TestContext) => Promise<void>} steps
 * @param {{refusals?: number[], width?: number}} options
 */
function onPage(name, steps, { refusals = [], width = 1360 } = {}) {
  test(name, async (t) => {
    const page = await browser.newPage({ viewport: { width, height: 820 } });
    t.after(() => page.close());
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(server);
    await settle(page);
    await steps(page, t);
    assert.deepEqual(errors.filter((error) => !refusals.some((status) => error.includes(`status of ${status}`))), []);
    assert.equal(await page.locator("#error:visible").count(), 0, (await page.locator("#error-text").allTextContents()).join());
  });
}

/** @type {(page: Page, selector: string) => Promise<string>} */
const text = (page, selector) => page.locator(selector).innerText();

/** @type {(page: Page, name: string) => Promise<string>} */
const figure = (page, name) => text(page, `#figures div:has(dt:text-is("${name}")) dd`);

/** @type {(page: Page, input: string, name: string, content: string) => Promise<void>} */
async function upload(page, input, name, content) {
  await page.locator(input).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
  await settle(page);
}

/** @type {(page: Page, input: string, value: number) => Promise<void>} */
async function slide(page, input, value) {
  await page.locator(input).fill(String(value));
  await settle(page);
}

/**
 * Steps through the first nodes with the keyboard, and reads each one's label, place and painted colour.
 * @param {Page} page
 * @param {number} count
 */
async function paintedNodes(page, count) {
  await page.locator("#drawing").press("Escape");
  const nodes = [];
  for (let node = 0; node < count; node++) {
    await page.keyboard.press("ArrowRight");
    nodes.push(await page.locator("#nodes").evaluate((/** @type {HTMLCanvasElement} */ canvas) => {
      const { left, top } = /** @type {HTMLElement} */ (document.getElementById("ring")).style;
      const [x, y] = [parseFloat(left), parseFloat(top)];
      const [red, , blue, alpha] = canvas.getContext("2d")?.getImageData(x, y, 1, 1).data ?? [];
      const label = document.getElementById("tip")?.textContent ?? "";
      return { label, value: Number(label.split(": ").at(-1)?.replaceAll("−", "-")), x, y, warmth: alpha === 255 ? red - blue : NaN };
    }));
  }
  return nodes;
}

/** @type {(page: Page, name: string) => Promise<string>} */
async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: `Download ${name}` }).click()]);
  await file.saveAs(join(scratch, name));
  return readFileSync(join(scratch, name), "utf8");
}

onPage("clicking a cycle's top eigenvalue paints its nodes in alternate colours", async (page) => {
  await press(page, "button", "Cycle");
  assert.equal(await text(page, "#graph-facts"), "48 nodes · 48 edges · 1 component");
  assert.equal(await figure(page, "Multiplicity"), "2");
  const chart = await page.locator("#chart").boundingBox();
  await page.locator("#chart").click({ position: { x: (chart?.width ?? 0) - 12, y: 12 } });
  await settle(page);
  assert.deepEqual([await text(page, "#mode-value"), await figure(page, "Eigenvalue λ"), await figure(page, "Sign changes")], ["47", "2", "48"]);
  const nodes = await paintedNodes(page, 48);
  nodes.forEach(({ value, warmth }, i) => {
    assert.equal(value, (i % 2 ? -1 : 1) * nodes[0].value);
    assert.ok(Math.abs(Math.abs(value) - 1 / Math.sqrt(48)) < 1e-4 && Math.sign(value) * warmth > 100, `node ${i}: ${value} is painted ${warmth}`);
  });
});

onPage("eigenvectors lay a cycle out as a circle", async (page) => {
  await press(page, "button", "Cycle");
  await page.locator("#layout").selectOption("eigenvectors");
  await settle(page);
  const nodes = await paintedNodes(page, 48);
  const diameters = nodes.slice(24).map(({ x, y }, i) => Math.hypot(x - nodes[i].x, y - nodes[i].y));
  assert.ok(Math.min(...diameters) > 0.9 * Math.max(...diameters) && diameters[0] > 300, String(diameters));
});

onPage("a stronger filter bends the curve and fades the noise", async (page) => {
  await press(page, "tab", "Filter");
  await page.locator("#signal").selectOption("White noise");
  const look = async (/** @type {number} */ strength) => {
    await slide(page, "#parameter", strength);
    const nodes = await paintedNodes(page, 10);
    const drop = await page.locator("#chart .curve").evaluate((/** @type {SVGPathElement} */ curve) => curve.getBBox().height);
    return { kept: parseFloat(await figure(page, "Energy kept")), drop, warmths: nodes.map((node) => node.warmth) };
  };
  const [weak, strong] = [await look(0), await look(80)];
  assert.ok(weak.kept > 50 && strong.kept < 5, `kept ${weak.kept}% and ${strong.kept}%`);
  assert.ok(Math.abs(weak.drop / strong.drop - (1 - Math.exp(-0.5))) < 0.01, "the weakest heat filter ends at exp(−1/2)");
  assert.notDeepEqual(weak.warmths, strong.warmths);
  for (const kind of await page.locator("#filter option").allInnerTexts()) {
    await page.locator("#filter").selectOption(kind);
    await settle(page);
    assert.ok(await page.locator("#error").isHidden(), kind);
  }
});

onPage("names in the user's files stay text", async (page) => {
  const [script, image] = ["<script>", "<img src=x onerror=alert(1)>"];
  await upload(page, "#graph-file", "<b>.csv", `source,target,weight\n${script},${image},1\n${image},=1+1,2\n=1+1,z,3\n`);
  assert.equal(await text(page, "#graph-facts"), "4 nodes · 3 edges · 1 component · weights from “weight”");
  assert.equal(await text(page, "#graph-name"), "<b>.csv");
  await press(page, "tab", "Signal");
  await upload(page, "#signal-file", "signal.csv", `node,<i>heat</i>\nz,4\n${script},-2\n=1+1,3\n${image},1\n`);
  assert.deepEqual((await paintedNodes(page, 4)).map((node) => node.label), [`Node ${image}: 1`, `Node ${script}: −2`, "Node =1+1: 3", "Node z: 4"]);
  assert.equal(await text(page, "#legend strong"), "<i>heat</i>");
  assert.equal(await page.locator("body script, main img, main b, #legend i").count(), 0);
  await press(page, "tab", "Filter");
  const filtered = await download(page, "filtered.csv");
  assert.doesNotMatch(filtered, /^"?=/m);
  assert.match(await download(page, "signal.csv"), /^node,value\n.*,1\n<script>,-2\n'=1\+1,3\nz,4\n$/);
  assert.equal(execSync(await text(page, "#curl"), { cwd: scratch, encoding: "utf8", stdio: "pipe" }), filtered);
});

onPage("smoothing leaves equal readings equal, unless the user chose the normalized Laplacian", async (page) => {
  await press(page, "tab", "Filter");
  const smoothed = async () => {
    await upload(page, "#signal-file", "kelvin.csv", "kelvin\n280\n280\n280\n280\n");
    return (await paintedNodes(page, 4)).map((node) => node.value);
  };
  await upload(page, "#graph-file", "star.txt", "0 1\n0 2\n0 3\n");
  assert.deepEqual(await smoothed(), [280, 280, 280, 280]);
  await page.locator("#laplacian").selectOption("normalized");
  const [hub, leaf] = await smoothed();
  assert.ok(Math.abs(hub / leaf - Math.sqrt(3)) < 0.01, `${hub} and ${leaf}`);
  assert.match(await text(page, "#chart-note"), /√degree/);
});

onPage("the zeros of many components leave the chart to the other modes", async (page) => {
  await upload(page, "#graph-file", "dust.json", '{"num_nodes":1204,"edges":[[0,1],[1,2],[2,3],[3,4]]}');
  const chart = await page.locator("#chart").boundingBox();
  await page.locator("#chart").click({ position: { x: (chart?.width ?? 0) / 2 + 16, y: 50 } });
  await settle(page);
  assert.deepEqual([await text(page, "#mode-value"), await figure(page, "Eigenvalue λ")], ["1201", "1"]);
  assert.ok((await page.locator("#chart text").allTextContents()).includes("1201"));
});

onPage("coordinates are matched to nodes by id", async (page) => {
  await upload(page, "#graph-file", "path.txt", "9007199254740993 7\n7 8\n");
  await upload(page, "#coordinates-file", "places.csv", "node,x,y\n8,1,0\n9007199254740993,0,1\n7,0,0\n");
  const [origin, east, north] = await paintedNodes(page, 3);
  assert.match(north.label, /^Node 9007199254740993:/);
  assert.ok(east.x > origin.x && east.y === origin.y && north.y < origin.y && north.x === origin.x);
});

onPage("the smallest graphs work in every view", async (page) => {
  for (const graph of ['{"num_nodes":1,"edges":[]}', '{"num_nodes":3,"edges":[]}', '{"num_nodes":5,"edges":[[0,1,1e-100],[2,2]]}']) {
    await upload(page, "#graph-file", "tiny.json", graph);
    for (const view of ["Spectrum", "Signal", "Filter", "Clusters"]) {
      await press(page, "tab", view);
      assert.ok(await page.locator("#error").isHidden(), `${view} of ${graph}: ${await page.locator("#error-text").textContent()}`);
      assert.doesNotMatch(await text(page, "#view"), /NaN|undefined|Infinity/);
    }
  }
});

onPage("a refused file shows the server's words, and an option mends it", async (page) => {
  await upload(page, "#graph-file", "directed.json", '{"adjacency":[[0,1],[0,0]]}');
  assert.match(await text(page, "#error-text"), /symmetrize/);
  assert.equal(await text(page, "#error-title"), "Opening directed.json failed");
  assert.equal(await text(page, "#graph-name"), "Sensor network");
  await page.locator('[name="symmetrize"][aria-invalid="true"]').selectOption("max");
  await settle(page);
  assert.equal(await text(page, "#graph-facts"), "2 nodes · 1 edge · 1 component");
  await upload(page, "#graph-file", "next.txt", "0 1\n1 2\n");
  assert.equal(await page.getByLabel("Directed edges").inputValue(), "", "the option was for the last file");
}, { refusals: [422] });

onPage("a file of points is joined, and drawn where they are", async (page) => {
  await page.getByText("File options").click();
  await page.getByLabel("Join points").fill("1");
  await page.keyboard.press("Tab");
  await upload(page, "#graph-file", "points.csv", "x,y\n0,0\n1,0\n0,2\n");
  assert.equal(await text(page, "#graph-facts"), "3 nodes · 2 edges · 1 component");
  const [origin, east, north] = await paintedNodes(page, 3);
  assert.ok(Math.abs((origin.y - north.y) / (east.x - origin.x) - 2) < 0.01);
});

onPage("a stored graph opens by its id", async (page) => {
  const { id } = await (await page.request.post(`${server}/v1/graphs`, { data: { edges: [[0, 1], [1, 2], [2, 0]] } })).json();
  await page.goto(`${server}/?graph=${id}`);
  await settle(page);
  assert.deepEqual([await figure(page, "Eigenvalue λ"), await figure(page, "Multiplicity")], ["1.5", "2"]);
});

onPage("dark mode repaints the graph, and holds in the API reference", async (page) => {
  const [light] = await paintedNodes(page, 1);
  await press(page, "button", "Dark mode");
  const [dark] = await paintedNodes(page, 1);
  assert.ok(dark.value === light.value && dark.warmth !== light.warmth);
  await page.goto(`${server}/docs`);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
});

onPage("a dropped file is opened", async (page) => {
  await page.evaluate(() => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["0 1\n1 2\n3 4\n"], "dropped.txt"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  });
  await settle(page);
  assert.equal(await text(page, "#graph-facts"), "5 nodes · 3 edges · 2 components");
});

onPage("the planted communities are found", async (page) => {
  await press(page, "button", "Communities");
  await press(page, "tab", "Clusters");
  assert.deepEqual(await page.locator("#legend .swatches span").allInnerTexts(), ["70", "45", "60", "35", "50"]);
  await slide(page, "#clusters", 2);
  assert.equal(await page.locator("#legend .swatches span").count(), 2);
});

onPage("each view's curl command gives the file that it downloads", async (page) => {
  const files = { Spectrum: "eigenvalues.csv", Signal: "coefficients.csv", Filter: "filtered.csv", Clusters: "clusters.csv" };
  for (const [view, name] of Object.entries(files)) {
    await press(page, "tab", view);
    const command = await text(page, "#curl");
    if (command.includes("@signal.csv")) assert.match(await download(page, "signal.csv"), /^value\n(-?\d(\.\d{1,4})?\n){520}$/);
    const downloaded = await download(page, name);
    assert.ok(downloaded.split("\n").length > 520, view);
    const [[header, ...rows], [wantedHeader, ...wanted]] = [execSync(command, { cwd: scratch, encoding: "utf8", stdio: "pipe" }), downloaded].map((csv) => csv.split("\n"));
    assert.deepEqual([header, rows.length], [wantedHeader, wanted.length], view);
    assert.ok(rows.every((row, i) => Math.abs(Number(row) - Number(wanted[i])) < 1e-6), view);
  }
});

onPage("a phone needs no sideways scrolling, and the tabs follow the arrow keys", async (page) => {
  for (const view of ["Signal", "Filter", "Clusters", "Spectrum"]) {
    await page.getByRole("tab", { selected: true }).press("ArrowRight");
    await settle(page);
    assert.equal(await text(page, "[role=tab]:focus"), view);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
  }
}, { width: 360 });

onPage("a server with keys asks for one, and the key stays off the page", async (page) => {
  await page.goto(keyedServer);
  await page.locator("#key").press("Escape");
  await press(page, "tab", "Filter"); // asks again
  await page.locator("#key").fill(` ${key} `);
  await page.keyboard.press("Enter");
  await page.locator("#curl", { hasText: "Bearer $EIGENSERVE_KEY" }).waitFor();
  assert.ok(!(await page.content()).includes(key));
}, { refusals: [401] });

onPage("long work shows its progress and can be cancelled", async (page) => {
  const jobs = /\/v1\/jobs\/[^/]+$/;
  await page.route(jobs, (route) => (route.request().method() === "GET" ? route.fulfill({ json: { status: "running", stage: "reduce", progress: 0.4 } }) : route.continue()));
  await page.getByRole("button", { name: "Large mesh" }).click();
  await page.locator("#progress:visible", { hasText: "reduce" }).waitFor();
  assert.equal(await page.locator("#progress-bar").getAttribute("value"), "0.4");
  await Promise.all([page.waitForResponse((reply) => reply.request().method() === "DELETE" && reply.ok()), press(page, "button", "Cancel")]);
  await page.unroute(jobs);
  await press(page, "button", "Try again");
  assert.equal(await text(page, "#graph-name"), "Large mesh");
});

onPage("dragging a slider over 20,000 nodes queues no requests", async (page, t) => {
  await press(page, "button", "Large mesh");
  await press(page, "tab", "Filter");
  assert.match(await text(page, "#graph-facts"), /^2\d,\d{3} nodes/);
  let requests = 0;
  page.on("request", (request) => (requests += Number(request.url().includes("/v1/filter"))));
  await page.locator("#parameter").evaluate((/** @type {HTMLInputElement} */ slider) => {
    for (let value = 0; value <= 100; value++) Object.assign(slider, { value }).dispatchEvent(new Event("input"));
  });
  await settle(page);
  assert.equal(requests, 2, "one for the first position and one for the last");
  assert.ok((await text(page, "#curl")).includes(`"tau":${await text(page, "#parameter-value")}}`));

  const gaps = await page.locator("#parameter").evaluate(async (/** @type {HTMLInputElement} */ slider) => {
    /** @type {number[]} */
    const times = [];
    for (let value = 100; value >= 0; value--) {
      Object.assign(slider, { value }).dispatchEvent(new Event("input"));
      times.push(await new Promise(requestAnimationFrame));
    }
    return times.slice(1).map((time, i) => time - times[i]).sort((a, b) => a - b);
  });
  t.diagnostic(`frames: median ${gaps[50].toFixed(0)} ms, longest ${gaps[99].toFixed(0)} ms; ${requests - 2} updates in 100 frames`);
});

onPage("the API reference runs the example of every operation", async (page) => {
  await page.getByRole("link", { name: "API reference" }).click();
  await page.locator('[data-path="/v1/gft"]').waitFor();
  for (const operation of await page.locator(".opblock-post").all()) {
    const heading = operation.locator(".opblock-summary-path");
    await heading.click();
    await operation.locator("textarea", { hasText: "{" }).waitFor();
    await operation.getByRole("button", { name: "Execute" }).click();
    assert.match(await operation.locator(".live-responses-table tbody").innerText(), /^\s*20[01]\b/, await heading.innerText());
    await heading.click();
  }
});
