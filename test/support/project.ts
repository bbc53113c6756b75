import { readdirSync } from "node:fs";
import { pull } from "../../src/operations/pull.js";
import { folder, writeFiles } from "./files.js";
import { corpus } from "./paths.js";

const asFile = (config) => (typeof config === "string" ? config : { name: "test", ...config });

/** A new project, not yet pulled. `config` is text, or an object whose `name` defaults to `test`. */
export const project = (config, files = {}) => folder({ "lading.yaml": asFile(config), ...files });

/** A new project that has been pulled. Gives its folder. */
export const pulledProject = (config, files = {}) => repull(folder(), config, files);

/** Replaces the config (unless it is `undefined`), writes the files and pulls again. */
export async function repull(dir, config, files = {}) {
  writeFiles(dir, { ...(config && { "lading.yaml": asFile(config) }), ...files });
  await pull({ dir });
  return dir;
}

/** An operator's entry that reads a release from the corpus: in place, or from an upstream that serves `corpus()`. */
export function corpusOperator(name, version, upstream?) {
  if (!upstream) return { version, path: corpus(name, "{version}") };
  const parts = readdirSync(corpus(name, version)).sort();
  return { version, urls: parts.map((part) => `${upstream.url}/${name}/{version}/${part}`) };
}
