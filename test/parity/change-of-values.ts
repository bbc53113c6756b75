import { existsSync } from "node:fs";
import { join } from "node:path";
import { sortBy, unique } from "../../src/base/collections.js";
import { formatPath, isRecord, type Path, valueAt, withValueAt } from "../../src/base/json.js";
import { snapshot } from "../support/files.js";
import { readYaml } from "./subject.js";

/** Kinds of value that most charts have, and a harmless change to each. One of each kind is changed, if it has an effect. */
const CHANGES: { path: RegExp; to(value: unknown): unknown }[] = [
  { path: /replica(s|Count)$/i, to: (value) => (typeof value === "number" ? value + 1 : undefined) },
  {
    path: /(^|log\w*\.?)level$/i,
    to: (value) => (/^(info|warn\w*|error)$/i.test(`${value}`) ? debugLike(`${value}`) : undefined),
  },
  { path: /podAnnotations$/, to: (value) => (isRecord(value) ? { "example.com/changed": "yes" } : undefined) },
  {
    path: /(pdb|podDisruptionBudget|networkPolicy)\.(enabled|create)$/i,
    to: (value) => (typeof value === "boolean" ? !value : undefined),
  },
];

const debugLike = (level: string) => (level === level.toUpperCase() ? "DEBUG" : "debug");

/** Each try costs a render. */
const TRIES_PER_KIND = 2;
const OTHER_TRIES = 20;

function leavesOf(value: unknown, path: Path = []): [Path, unknown][] {
  const entries = isRecord(value) ? Object.entries(value) : [];
  return entries.length === 0 ? [[path, value]] : entries.flatMap(([key, part]) => leavesOf(part, [...path, key]));
}

/**
 * Values that change what the chart renders, or none if nothing that was tried does. `effectOf` gives a digest of a
 * render with these values, and `undefined` if the chart refuses them.
 */
export async function findChangeOfValues(
  chart: string,
  effectOf: (values: object) => Promise<string | undefined>,
): Promise<object | undefined> {
  const file = join(chart, "values.yaml");
  const defaults = existsSync(file) ? readYaml(file) : {};
  const leaves = sortBy(leavesOf(defaults), ([path]) => `${path.length}`);
  let change: object | undefined;
  let effect = await effectOf({});
  async function acceptFirst(candidates: [Path, unknown][]): Promise<void> {
    for (const [path, value] of candidates) {
      // Istio's charts keep their defaults under a key that users leave out.
      const tried = withValueAt(change ?? {}, `${path[0]}`.startsWith("_") ? path.slice(1) : path, value);
      const next = await effectOf(tried);
      if (next === undefined || next === effect) continue;
      [change, effect] = [tried, next];
      return;
    }
  }
  for (const { path: pattern, to } of CHANGES) {
    const fitting = leaves.filter(([path, value]) => pattern.test(formatPath(path)) && to(value) !== undefined);
    await acceptFirst(fitting.slice(0, TRIES_PER_KIND).map(([path, value]) => [path, to(value)]));
  }
  if (change) return change;

  const templates = Object.values(snapshot(join(chart, "templates"))).join("\n");
  const named = unique(templates.match(/(?<=\.Values\.)\w+(\.\w+)*/g) ?? []).map((text) => text.split("."));
  const others = named.map((path): [Path, unknown] => [path, otherThan(valueAt(defaults, ...path))]);
  await acceptFirst(others.filter(([, value]) => value !== undefined).slice(0, OTHER_TRIES));
  return change;
}

function otherThan(value: unknown): unknown {
  if (typeof value === "number") return value + 1;
  if (typeof value === "boolean") return !value;
  return typeof value === "string" || value === undefined ? `${value ?? ""}changed` : undefined;
}
