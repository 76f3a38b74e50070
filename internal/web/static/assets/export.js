// Takes a view off the page: its curl command and its CSV files.

import { apiKey, pathOf } from "./client.js";
import { byId, make, setText } from "./dom.js";

/** @typedef {import("./client.js").Call} Call */

/** @typedef {{name: string, call: Call}} Download a file that the server writes in answer to a call */

const command = byId("curl", HTMLElement);
const copy = byId("copy", HTMLButtonElement);
const buttons = byId("downloads", HTMLElement);

/** @type {Download[]} */
let offered = [];

/** @param {string} text */
const quoted = (text) => (/^[\w=@.]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** @param {Call} call */
function curlOf(call) {
  const parts = Object.entries(call.fields).map(([name, value]) => {
    const text = name === "signal" ? "@signal.csv" : typeof value === "string" ? value : JSON.stringify(value);
    return `-F ${quoted(`${name}=${text}`)}`;
  });
  parts.push("-H 'Accept: text/csv'");
  // The key itself stays off the screen and the clipboard.
  if (apiKey.get()) parts.push('-H "Authorization: Bearer $EIGENSERVE_KEY"');
  return `curl ${quoted(new URL(pathOf(call), document.baseURI).href)} \\\n  ${parts.join(" ")}`;
}

/**
 * @param {Call} call
 * @param {Download[]} downloads
 */
export function showExports(call, downloads) {
  setText("curl", curlOf(call));
  copy.textContent = "Copy command";
  // The buttons stay if they can, so that one that has the focus keeps it.
  if (downloads.map(({ name }) => name).join() !== offered.map(({ name }) => name).join()) {
    buttons.replaceChildren(...downloads.map(({ name }) => Object.assign(make("button", "", `↓ ${name}`), { value: name, ariaLabel: `Download ${name}` })));
  }
  offered = downloads;
}

/**
 * @param {import("./client.js").Client} client
 * @param {Download} download
 */
async function save(client, { name, call }) {
  client.report(`Saving ${name}`);
  const reply = await client.post(pathOf(call), call.fields, { Accept: "text/csv" });
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(make("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {import("./runner.js").Runner} runner */
export function connectExports(runner) {
  buttons.addEventListener("click", ({ target }) => {
    const download = offered.find(({ name }) => target instanceof HTMLButtonElement && name === target.value);
    if (download) runner.update((client) => save(client, download));
  });
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP, other than localhost.
      getSelection()?.selectAllChildren(command);
      copy.textContent = "Selected: copy it now";
    }
  });
}
