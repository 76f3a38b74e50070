import { followTheme } from "../assets/theme.js";

followTheme(() => {});

/** @type {(options: Record<string, unknown>) => void} */
const swaggerUI = Reflect.get(window, "SwaggerUIBundle");

swaggerUI({
  url: "openapi.yaml",
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  displayRequestDuration: true,
  validatorUrl: null, // The default sends the document's address to another host.
  syntaxHighlight: false, // It freezes the tab on a reply of a few thousand numbers.
});
