import { groupBy } from "../../base/collections.js";
import { describeObject } from "../../base/errors.js";
import { canonicalJson, formatPath, isRecord, type Path, parseJson, sameJson, withValueAt } from "../../base/json.js";
import { type KubeObject, refOf } from "../../manifest/object.js";
import type { HelmObject } from "../../tools/helm/output.js";

/** One field that two renders gave different values. */
export interface Variation {
  rendered: HelmObject;
  path: Path;
  values: [unknown, unknown];
}

export interface RenderComparison {
  variations: Variation[];
  /** What varies in a way that no placeholder can stand for, one line each. */
  structuralDifferences: string[];
  /** The first render, with what differed only in comments or in the order of keys written anew. */
  normalized: HelmObject[];
}

/** Compares two renders of one chart. What `isLeftOut` is never vendored, so it may vary as it likes. */
export function compareRenders(
  first: readonly HelmObject[],
  second: readonly HelmObject[],
  isLeftOut: (object: KubeObject) => boolean,
): RenderComparison {
  const twins = new Map(second.map((rendered) => [rendered.key, rendered]));
  const keys = new Set(first.map(({ key }) => key));
  const variations: Variation[] = [];
  const shifting = new Set<string>();
  const alone = ({ object, template }: HelmObject) => shifting.add(`a ${object.kind} from ${template}: metadata.name`);

  function compare(rendered: HelmObject, a: unknown, b: unknown, path: Path): void {
    if (sameJson(a, b)) return;
    const isScalar = (value: unknown) => typeof value !== "object" || value === null;
    if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
      for (const [index, item] of a.entries()) compare(rendered, item, b[index], [...path, index]);
    } else if (isRecord(a) && isRecord(b) && sameJson(Object.keys(a).sort(), Object.keys(b).sort())) {
      for (const [key, value] of Object.entries(a)) compare(rendered, value, b[key], [...path, key]);
    } else if (isScalar(a) && isScalar(b)) variations.push({ rendered, path, values: [a, b] });
    else shifting.add(`${describeObject(refOf(rendered.object))}: the entries of ${formatPath(path) || "the object"}`);
  }

  const steady = first.map((rendered) => {
    const twin = twins.get(rendered.key);
    if (isLeftOut(rendered.object) || (rendered.text !== undefined && twin?.text === rendered.text)) return rendered;
    if (twin) compare(rendered, rendered.object, twin.object, []);
    else alone(rendered);
    if (!sameJson(twin?.object, rendered.object)) return rendered;
    return { ...rendered, object: parseJson(canonicalJson(rendered.object)) as KubeObject, text: undefined };
  });
  for (const rendered of second) if (!keys.has(rendered.key) && !isLeftOut(rendered.object)) alone(rendered);
  return { variations, structuralDifferences: [...shifting], normalized: steady };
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
    const object = byObject.get(one.key)?.reduce((so, { path, text }) => withValueAt(so, path, text), one.object);
    return object ? { ...one, object, text: undefined } : one;
  });
}
