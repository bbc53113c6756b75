import { readdirSync } from "node:fs";
import { join } from "node:path";
import { cached, once } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { formatPath, type Path } from "../../base/json.js";
import { packageFolder } from "../../base/system/package-folder.js";
import { parseYaml } from "../../manifest/yaml/yaml.js";
import { type OperatorConfig, resolveOperator, type Source } from "../config/operator.js";
import { readTextFile } from "../files/read.js";
import { type CatalogEntry, catalogEntrySchema } from "./schema.js";

const entries = new Map<string, CatalogEntry>();

const catalogNames = once(() =>
  readdirSync(join(packageFolder(), "catalog"))
    .flatMap((file) => /^(.+)\.yaml$/.exec(file)?.[1] ?? [])
    .sort(),
);

const entryNamed = (name: string) => cached(entries, name, () => readEntry(`catalog/${name}.yaml`));

/** The entries by name, sorted. Each is a file in the package's `catalog/`. */
export const readCatalog = once(
  (): ReadonlyMap<string, CatalogEntry> => new Map(catalogNames().map((name) => [name, entryNamed(name)])),
);

function readEntry(file: string): CatalogEntry {
  const parsed = catalogEntrySchema.safeParse(parseYaml(readTextFile(packageFolder(), file), { file }));
  if (parsed.success) return parsed.data;
  throw new LadingError("invalid-config", "this is not a valid entry of the catalog", {
    place: { file },
    details: parsed.error.issues.map(({ path, message }) => `${formatPath(path as Path)}: ${message}`),
  });
}

/** The entries that have every word of the query in their name, title, description or keywords. */
export function searchCatalog(query: string): [string, CatalogEntry][] {
  const words = query.toLowerCase().split(/\s+/);
  return [...readCatalog()].filter(([name, { title, description, keywords = [] }]) => {
    const text = [name, title, description, ...keywords].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** The entry that an operator was added from: the one with its source, or else the one with its name. */
export function catalogEntryOf({
  name,
  pattern,
}: Pick<OperatorConfig, "name" | "pattern">): [string, CatalogEntry] | undefined {
  const own = locationOf(pattern);
  const hasSource = (known: string) =>
    locationOf(resolveOperator(name, { ...entryNamed(known).entry, version: "0" }, () => ({ file: "" })).pattern) ===
    own;
  // The entry with its name is tried first, since to read them all takes a tenth of a second.
  const named = catalogNames().filter((known) => known === name);
  const found = (own && [...named, ...catalogNames()].find(hasSource)) || named[0];
  return found === undefined ? undefined : [found, entryNamed(found)];
}

function locationOf(source: Source): string | undefined {
  if (source.type === "helm") return source.repo && `${source.repo.replace(/\/+$/, "")}/${source.chart}`;
  if (source.type === "git") return `${source.repo} ${source.paths}`;
  const url = source.type === "urls" ? source.urls[0] : undefined;
  // Any file of a project's releases is that project.
  return url?.replace(/\/releases\/download\/.*/, "").replaceAll("v{version}", "{version}");
}
