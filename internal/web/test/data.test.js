// The user's files come out as they went in.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { press } from "./harness.js";
import { choose, download, figure, labels, onPage, paintedNodes, server, text, upload } from "./steps.js";

const at = "/?example=cycle&view=signal";
const path = "source,target,weight,cost\nb,c,1,7\na,b,2,9\n";

/** @param {string} name */
const example = (name) => readFileSync(new URL(`../../../examples/${name}`, import.meta.url), "utf8");

onPage("an option applied to the graph keeps its readings", async (page) => {
  await upload(page, "#graph-file", "path.csv", path);
  await upload(page, "#readings-file", "heat.csv", "node,heat\nc,8\na,8\nb,8\n");
  await press(page, "tab", "Filter");
  await page.getByText("File options").click();
  await page.getByLabel("Weights").fill("cost");
  await press(page, "button", "Apply to path.csv");
  assert.match(await text(page, "#graph-facts"), /weights from “cost”/);
  const [header, ...rows] = (await download(page, "filtered.csv")).trim().split("\n").map((line) => line.split(","));
  assert.deepEqual([header, rows.map(([node, value]) => node + Number(value).toFixed(5))], [["node", "heat"], ["a8.00000", "b8.00000", "c8.00000"]]);
}, { at });

onPage("another graph under the same name does not take over readings that have no ids", async (page) => {
  const header = async () => (await download(page, "signal.csv")).split("\n")[0];
  await upload(page, "#graph-file", "edges.txt", "0 1\n1 2\n");
  await upload(page, "#readings-file", "heat.csv", "heat\n1.5\n2\n4\n");
  await upload(page, "#graph-file", "edges.txt", "1 2\n0 1\n");
  assert.equal(await header(), "node,heat");
  await upload(page, "#graph-file", "edges.txt", "0 2\n1 2\n");
  assert.equal(await header(), 'node,"Noisy wave"');
}, { at });

onPage("a built-in signal stays the same under any layout, Laplacian or coordinates", async (page) => {
  const ofExample = await download(page, "signal.csv");
  await choose(page, "#layout", "eigenvectors");
  assert.equal(await download(page, "signal.csv"), ofExample);
  await upload(page, "#graph-file", "path.csv", path);
  const ofFile = await download(page, "signal.csv");
  assert.match(ofFile, /^node,"Noisy wave"\na,/);
  await upload(page, "#coordinates-file", "places.csv", "node,x,y\nc,2,1\na,0,0\nb,1,3\n");
  await choose(page, "#laplacian", "combinatorial");
  assert.equal(await download(page, "signal.csv"), ofFile);
}, { at });

onPage("readings without names go on sorted names only if the user says so, each time", async (page) => {
  await upload(page, "#graph-file", "path.csv", path);
  await upload(page, "#readings-file", "bare.csv", "1.5\n2.5\n3.5\n");
  assert.match(await text(page, "#error-text"), /the rows have no ids/);
  await page.getByLabel("Unnamed rows").selectOption("graph");
  await press(page, "button", "Apply to bare.csv");
  assert.deepEqual(await labels(page, 3), ["Node a: 1.5", "Node b: 2.5", "Node c: 3.5"]);
  await upload(page, "#readings-file", "other.csv", "4.5\n5.5\n6.5\n");
  assert.match(await text(page, "#error-text"), /the rows have no ids/);
  await press(page, "tab", "Filter");
}, { at, refusals: [422] });

onPage("coordinates are taken by their headers, which the page names", async (page) => {
  await upload(page, "#graph-file", "path.csv", path);
  const files = {
    "“longitude” across, “latitude” up": "node,latitude,longitude\na,59.5,179\nb,59.5,-179\nc,60.5,179\n",
    "“x” across, “y” up": "node,elevation,x,y\na,900,0,0\nb,20,1,0\nc,400,0,1\n",
  };
  for (const [note, file] of Object.entries(files)) {
    await upload(page, "#coordinates-file", "places.csv", file);
    assert.ok((await text(page, "#graph-facts")).endsWith(note));
    const [origin, east, north] = await paintedNodes(page, 3);
    assert.ok(east.x > origin.x && east.y === origin.y && north.x === origin.x, note);
    assert.ok(Math.abs((origin.y - north.y) / (east.x - origin.x) - 1) < 0.02, note);
  }
  await upload(page, "#coordinates-file", "some.csv", "node,x,y\na,0,0\nc,1,1\n");
  assert.match(await text(page, "#error-text"), /no place for the node “b”/);
  await press(page, "tab", "Spectrum");
}, { at });

onPage("whole numbers under x,y are not taken for edges, and Join points goes to the next file", async (page) => {
  const points = "x,y\n0,0\n1,0\n0,2\n";
  await upload(page, "#graph-file", "first.csv", points);
  assert.match(await text(page, "#error-text"), /set format to points/);
  await upload(page, "#graph-file", "path.csv", path);
  await page.getByLabel("Join points").fill("1");
  await page.keyboard.press("Tab");
  assert.ok(await page.locator("#error").isHidden());
  await upload(page, "#graph-file", "points.csv", points);
  assert.equal(await text(page, "#graph-facts"), "3 nodes · 2 edges · 1 component · joined by “x”, “y” · “x” across, “y” up");
  const [origin, east, north] = await paintedNodes(page, 3);
  assert.ok(Math.abs((origin.y - north.y) / (east.x - origin.x) - 2) < 0.01);
}, { at, refusals: [422] });

onPage("each of 744 columns is offered, and a download names it and the nodes", async (page) => {
  await upload(page, "#graph-file", "path.txt", "0 1\n1 2\n");
  const hours = Array.from({ length: 744 }, (_, hour) => hour);
  const rows = [2, 0, 1].map((node) => `${node},${hours.map((hour) => hour + node / 4)}\n`);
  await upload(page, "#readings-file", "month.csv", `node,${hours.map((hour) => `"hour ""${hour}"""`)}\n${rows.join("")}`);
  await choose(page, "#signal", 'hour "743"');
  assert.equal(await download(page, "signal.csv"), 'node,"hour ""743"""\n0,743\n1,743.25\n2,743.5\n');
  await press(page, "tab", "Filter");
  assert.match(await download(page, "filtered.csv"), /^node,"hour ""743"""\n0,743\.2/);
}, { at });

onPage("gaps are shown, and Denoise fills them and marks the outlier", async (page) => {
  await page.getByText("File options").click();
  await page.getByLabel("Format").selectOption("points");
  await upload(page, "#graph-file", "stations.csv", example("weather-stations.csv"));
  assert.match(await text(page, "#graph-facts"), /“longitude” across, “latitude” up$/);
  await upload(page, "#readings-file", "weather.csv", example("weather.csv"));
  assert.equal(await text(page, "#chart-title"), "This signal has 1 gap");
  assert.equal((await labels(page, 5))[4], "Node bridge: no value");
  await press(page, "button", "Fill the gaps with Denoise");
  assert.equal(await figure(page, "Gaps filled"), "1");
  assert.ok(Math.abs((await paintedNodes(page, 5))[4].value - 10.5) < 0.6);
  await page.locator("#time").check();
  await choose(page, "#signal", "2026-05-04T14:00");
  assert.equal(await figure(page, "Outliers"), "1");
  assert.ok(Math.abs((await paintedNodes(page, 3))[2].value - 17.3) < 0.2);
  const cleaned = await download(page, "denoised.csv");
  assert.equal(cleaned.split("\n")[0], example("weather.csv").split("\n")[0]);
  assert.doesNotMatch(cleaned, /,,|,\n/);
}, { at });

onPage("looking at signals stores nothing, and each is denoised anew", async (page) => {
  await upload(page, "#readings-file", "days.csv", `mon,tue\n${Array.from({ length: 48 }, (_, i) => `${i / 7},${-i / 9}\n`).join("")}`);
  const stored = async () => (await page.request.get(`${server}/v1/arrays?limit=1000`)).json();
  const before = await stored();
  await choose(page, "#signal", "tue");
  await download(page, "signal.csv");
  await choose(page, "#signal", "Impulse");
  await paintedNodes(page, 1);
  await page.keyboard.press("Enter");
  await press(page, "tab", "Denoise");
  const impulse = await labels(page, 3);
  await choose(page, "#signal", "Smooth slope");
  assert.notDeepEqual(await labels(page, 3), impulse);
  assert.deepEqual(await stored(), before);
}, { at });

onPage("signal.csv writes any id as the server does", async (page) => {
  const ids = ["=x", "'=x", "-3", "-", "+1", "@a", " pad ", "NA", "#c", 'a"b', "1,5", "a\nb", "007", "7", "", "Total"];
  await upload(page, "#graph-file", "odd.json", JSON.stringify({ edges: ids.slice(1).map((id, i) => [ids[i], id]) }));
  await press(page, "tab", "Filter");
  const [sent, filtered] = [await download(page, "signal.csv"), await download(page, "filtered.csv")];
  assert.equal(sent.replace(/,[-\d.e]+$/gm, ""), filtered.replace(/,[-\d.e]+$/gm, ""));
}, { at });

onPage("an outlier is marked though its id has more digits than a double", async (page) => {
  const ids = Array.from({ length: 40 }, (_, i) => 2n ** 60n + BigInt(1000 * i));
  await upload(page, "#graph-file", "cells.txt", ids.map((id, i) => `${id} ${ids[(i + 1) % 40]}\n`).join(""));
  const rows = ids.map((id, i) => `${id},${i === 7 ? 50 : Math.cos(i / 6.4) + Math.sin(i ** 3) / 9}\n`);
  await upload(page, "#readings-file", "level.csv", `node,level\n${rows.join("")}`);
  assert.equal(await figure(page, "Outliers"), "1");
}, { at: "/?example=cycle&view=denoise" });
