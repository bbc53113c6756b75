import { cliPage } from "./cli.js";
import { configPage } from "./config.js";
import { errorsPage } from "./errors.js";
import { stackPage } from "./stack.js";

const NOTICE = "<!-- Generated from the code by `npm run docs`. Edit the code, or scripts/reference. -->";

const page = (blocks) => `${[NOTICE, ...blocks.flat(Infinity).filter(Boolean)].join("\n\n")}\n`;

/** The text of each generated page, by its path. */
export function referencePages() {
  return {
    "docs/reference/cli.md": page(cliPage()),
    "docs/reference/config.md": page(configPage()),
    "docs/reference/errors.md": page(errorsPage()),
    "docs/reference/stack.md": page(stackPage()),
  };
}
