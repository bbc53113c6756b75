import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)))
  .find(existsSync);

/** In CI a missing browser is a failure. */
export const hasBrowser = Boolean(executablePath ?? process.env.CI);

export const startBrowser = () => chromium.launch({ executablePath });
