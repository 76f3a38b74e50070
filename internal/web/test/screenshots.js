// Photographs every view and state of the page: light, dark and at a phone's width.

import { join } from "node:path";
import { press, settle, startBrowser } from "./harness.js";

const [server, folder] = process.argv.slice(2);
if (!folder) throw new Error("Name a running server and a folder: npm run screenshots -- http://127.0.0.1:8080 FOLDER");

/** @type {Record<string, import("playwright-core").BrowserContextOptions>} */
const looks = {
  light: { viewport: { width: 1360, height: 820 } },
  dark: { viewport: { width: 1360, height: 820 }, colorScheme: "dark" },
  phone: { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true },
};
const examples = { Filter: "Sensor network", Spectrum: "Mesh", Signal: "Cycle", Clusters: "Communities" };

const browser = await startBrowser();
for (const [look, options] of Object.entries(looks)) {
  const page = await browser.newPage(options);
  /** @param {string} name */
  const shoot = (name) => page.screenshot({ path: join(folder, `${look}-${name}.png`), fullPage: name !== "docs" });
  await page.goto(server);
  await settle(page);
  for (const [view, example] of Object.entries(examples)) {
    await press(page, "button", example);
    await press(page, "tab", view);
    await shoot(view.toLowerCase());
  }

  await press(page, "tab", "Spectrum");
  await page.route("**/v1/jobs/*", (route) => route.fulfill({ json: { status: "running", stage: "iterate", progress: 0.4 } }));
  await page.getByRole("button", { name: "Large mesh" }).click();
  await page.locator("#progress-bar[value]:visible").waitFor();
  await shoot("progress");
  await page.unroute("**/v1/jobs/*");
  await settle(page);
  await shoot("large");

  await page.locator("#graph-file").setInputFiles({ name: "directed.json", mimeType: "text/plain", buffer: Buffer.from('{"adjacency":[[0,1],[0,0]]}') });
  await settle(page);
  await shoot("error");

  await page.getByRole("link", { name: "API reference" }).click();
  await page.locator(".opblock").first().waitFor();
  await shoot("docs");
}
await browser.close();
