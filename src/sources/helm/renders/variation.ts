import { groupBy } from "../../../base/collections.js";
import { describeObject } from "../../../base/errors.js";
import {
  canonicalJson,
  formatPath,
  isRecord,
  type Path,
  parseJson,
  sameJson,
  withValueAt,
} from "../../../base/json.js";
import { type KubeObject, refOf } from "../../../manifest/object.js";
import type { HelmObject } from "../../../tools/helm/output.js";

/** One field that two renders gave different values. */
export interface Variation {
  rendered: HelmObject;
  path: Path;
  values: [unknown, unknown];
}

export interface RenderComparison {
  variations: Variation[];
  /** Differences that a placeholder cannot express, such as names, keys and list lengths. One line each. */
  structuralDifferences: string[];
  /** The first render. Objects that differed only in comments or key order are serialised canonically. */
  normalized: HelmObject[];
}

/** Compares two renders of one chart. Excluded objects are never vendored, so their differences are ignored. */
export function compareRenders(
  first: readonly HelmObject[],
  second: readonly HelmObject[],
  isExcluded: (object: KubeObject) => boolean,
): RenderComparison {
  const secondByKey = new Map(second.map((rendered) => [rendered.key, rendered]));
  const keys = new Set(first.map(({ key }) => key));
  const variations: Variation[] = [];
  const structuralDifferences = new Set<string>();
  const addUnmatched = ({ object, template }: HelmObject) =>
    structuralDifferences.add(`a ${object.kind} from ${template}: metadata.name`);

  function compare(rendered: HelmObject, a: unknown, b: unknown, path: Path): void {
    if (sameJson(a, b)) return;
    const isScalar = (value: unknown) => typeof value !== "object" || value === null;
    if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
      for (const [index, item] of a.entries()) compare(rendered, item, b[index], [...path, index]);
    } else if (isRecord(a) && isRecord(b) && sameJson(Object.keys(a).sort(), Object.keys(b).sort())) {
      for (const [key, value] of Object.entries(a)) compare(rendered, value, b[key], [...path, key]);
    } else if (isScalar(a) && isScalar(b)) variations.push({ rendered, path, values: [a, b] });
    else
      structuralDifferences.add(
        `${describeObject(refOf(rendered.object))}: the entries of ${formatPath(path) || "the object"}`,
      );
  }

  const normalized = first.map((rendered) => {
    const counterpart = secondByKey.get(rendered.key);
    if (isExcluded(rendered.object) || (rendered.text !== undefined && counterpart?.text === rendered.text))
      return rendered;
    if (counterpart) compare(rendered, rendered.object, counterpart.object, []);
    else addUnmatched(rendered);
    if (!sameJson(counterpart?.object, rendered.object)) return rendered;
    return { ...rendered, object: parseJson(canonicalJson(rendered.object)) as KubeObject, text: undefined };
  });
  for (const rendered of second) if (!keys.has(rendered.key) && !isExcluded(rendered.object)) addUnmatched(rendered);
  return { variations, structuralDifferences: [...structuralDifferences], normalized };
}

/** One line for each object, with its fields and without their values. */
export function describeVariations(variations: readonly Variation[]): string[] {
  return [...groupBy(variations, ({ rendered }) => rendered)].map(
    ([{ object }, own]) => `${describeObject(refOf(object))}: ${own.map(({ path }) => formatPath(path)).join(", ")}`,
  );
}

/** The render with `text` in each of these fields. */
export function withFields(
  rendered: readonly HelmObject[],
  fields: readonly { key: string; path: Path; text: string }[],
) {
  const byObject = groupBy(fields, ({ key }) => key);
  return rendered.map((one): HelmObject => {
    const object = byObject
      .get(one.key)
      ?.reduce((patched, { path, text }) => withValueAt(patched, path, text), one.object);
    return object ? { ...one, object, text: undefined } : one;
  });
}
