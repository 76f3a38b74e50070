// The forms of the API reference.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onPage, scratch, server } from "./steps.js";

/** @typedef {import("playwright-core").Locator} Locator */

/** @param {string} name */
const example = (name) => fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));

/** @type {(name: string, content: string) => string} */
function file(name, content) {
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

// Each edge is there both ways, so that a stray symmetrize or duplicates would change its weight.
const graph = file("path.json", '{"adjacency":[[0,2,0,0],[2,0,1,0],[0,1,0,3],[0,0,3,0]]}');
const signal = file("signal.csv", "value\n1.5\n-2\n0.5\n4\n");
const layers = file("layers.json", '[{"type":"gcn","params":{"lin.weight":[[2]],"bias":[0]}}]');
const [heat, bank] = ['{"kind":"heat","tau":1}', '{"kind":"meyer","bands":3}'];

/**
 * For each operation: the files to choose, the text that its form starts with, and text to enter.
 * @type {Record<string, {files: Record<string, string>, starts?: Record<string, string>, entered?: Record<string, string>}>}
 */
const forms = {
  laplacian: { files: { graph } },
  spectrum: { files: { graph } },
  gft: { files: { graph, signal } },
  igft: { files: { graph, coefficients: signal } },
  convolve: { files: { graph, signal, kernel: signal } },
  filter: { files: { graph, signal }, starts: { filter: heat }, entered: { rows: "[3, 0]", laplacian: "combinatorial" } },
  analyze: { files: { graph, signal }, starts: { bank } },
  synthesize: { files: { graph, coefficients: file("bands.json", "[[1,0,2],[0,1,2],[1,0,3],[0,1,1]]") }, starts: { bank } },
  response: { files: { graph }, starts: { filter: heat } },
  forward: { files: { graph, features: signal, layers } },
  train: { files: { graph, features: signal, labels: file("labels.json", "[0,1,0,1]"), layers: file("new.json", '[{"type":"gcn"}]') } },
  models: { files: { layers: example("gnn/layers.json"), weights: example("gnn/model.safetensors") } },
  interpolate: { files: { graph, signal: file("gaps.json", "[1,null,null,4]") } },
  denoise: { files: { graph: example("roads.mtx"), signal: example("noisy.csv") } },
  cluster: { files: { graph } },
  encode: { files: { graph }, starts: { kind: "random_walk", k: "3" } },
  fit: { files: { graph: example("roads.mtx"), signal: example("noisy.csv"), target: example("noisy.csv") } },
  graphs: { files: { graph } },
  arrays: { files: { array: signal } },
};

/**
 * Presses Execute, and returns the reply and the names of the parts that were sent.
 * @param {Locator} operation
 */
async function execute(operation) {
  await operation.getByRole("button", { name: "Execute" }).click();
  const reply = operation.locator(".live-responses-table tbody");
  const body = await reply.locator(".highlight-code pre").innerText();
  assert.match(await reply.innerText(), /^\s*20[01]\b/, body);
  const parts = [...(await operation.locator(".curl-command pre").innerText()).matchAll(/-F '([\w.]+)=/g)].map(([, name]) => name);
  await operation.getByRole("button", { name: "Clear" }).click();
  await reply.waitFor({ state: "detached" });
  return { body, parts };
}

/**
 * A reply to six decimals, without what depends on the requests before it.
 * @param {string} json
 */
const numbersOf = (json) => JSON.parse(json, (name, value) => {
  if (["cache", "method", "order", "error_bound"].includes(name)) return undefined;
  return typeof value === "number" ? Math.round(1e6 * value) + 0 : value;
});

onPage("every operation runs its example, and its form sends just what was chosen", async (page, t) => {
  await page.locator('[data-path="/v1/gft"]').waitFor();
  const paths = await page.locator(".opblock-post .opblock-summary-path").evaluateAll((all) => all.map((one) => one.dataset.path));
  assert.deepEqual(paths.sort(), Object.keys(forms).map((name) => `/v1/${name}`).sort(), "each operation needs a row in forms");
  for (const [name, { files, starts = {}, entered = {} }] of Object.entries(forms)) {
    await t.test(name, async (form) => {
      const operation = page.locator(`.opblock-post:has([data-path="/v1/${name}"])`);
      const heading = operation.locator(".opblock-summary-path");
      await heading.click();
      form.after(() => heading.click());
      await operation.locator("textarea", { hasText: "{" }).waitFor();
      await execute(operation);

      await operation.getByLabel("Request content type").selectOption("multipart/form-data");
      const control = (/** @type {string} */ field) => operation.locator(`[data-property-name="${field}"] :is(input, select)`);
      for (const [field, path] of Object.entries(files)) await control(field).setInputFiles(path);
      for (const [field, value] of Object.entries(entered)) {
        // In Firefox, fill assigns the value, which React ignores.
        await (field === "laplacian" ? control(field).selectOption(value) : control(field).pressSequentially(value));
      }
      const { body, parts } = await execute(operation);
      assert.deepEqual(parts.sort(), Object.keys({ ...files, ...starts, ...entered }).sort());
      const direct = [...Object.entries(files).map(([field, path]) => [field, `@${path}`]), ...Object.entries({ ...starts, ...entered })];
      const wanted = execFileSync("curl", ["-s", `${server}/v1/${name}`, ...direct.flatMap((part) => ["-F", part.join("=")])]);
      assert.deepEqual(numbersOf(body), numbersOf(String(wanted)));
      if (name === "graphs") assert.equal(JSON.parse(body).total_weight, 6);
    });
  }
}, { at: "/docs" });

onPage("an open operation fits a phone", async (page) => {
  await page.locator('.opblock-summary-path[data-path="/v1/filter"]').click();
  await page.getByRole("button", { name: "Execute" }).click();
  await page.locator(".live-responses-table").waitFor();
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 360);
}, { at: "/docs", width: 360 });
