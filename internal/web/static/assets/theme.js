// Light or dark: the system's choice, until the user makes one.

import { byId } from "./dom.js";

const storageName = "eigenserve-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const button = byId("theme", HTMLButtonElement);

export function isDark() {
  const chosen = localStorage.getItem(storageName);
  return chosen ? chosen === "dark" : system.matches;
}

/** @param {() => void} repaint is called now and on each change */
export function followTheme(repaint) {
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    button.ariaPressed = String(isDark());
    repaint();
  };
  button.addEventListener("click", () => {
    const dark = !isDark();
    if (dark === system.matches) localStorage.removeItem(storageName);
    else localStorage.setItem(storageName, dark ? "dark" : "light");
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
