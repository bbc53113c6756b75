import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const readSource = (home) =>
  readdirSync(join(home, "src"), { recursive: true })
    .filter((path) => path.endsWith(".ts"))
    .map((path) => readFileSync(join(home, "src", path), "utf8"))
    .join("\n");

/** The codes that are written out where an error is made. */
export const errorCodesIn = (source) => [...new Set(source.match(/(?<=new LadingError\(\s*")[a-z-]+(?=")/g))].sort();

/** The codes that are no longer a string anywhere in the source. */
export const missingCodes = (codes, source) => codes.filter((code) => !source.includes(`"${code}"`));
