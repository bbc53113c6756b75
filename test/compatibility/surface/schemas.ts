import { isDeepStrictEqual } from "node:util";

const LOWER_LIMITS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_LIMITS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/** These may be dropped, but not added or changed. */
const RESTRICTIONS = ["pattern", "format", "const", "uniqueItems", "multipleOf", "not", "allOf"];
/** Released patterns, each with a later one that matches all that it matched. */
const WIDER_PATTERNS = {
  // Helm's release names may have dots.
  "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$": "^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$",
};
/** These decide how the API server stores and merges a value. */
const FIXED = [
  "default",
  "x-kubernetes-list-type",
  "x-kubernetes-list-map-keys",
  "x-kubernetes-map-type",
  "x-kubernetes-preserve-unknown-fields",
];

/** A schema or a CRD without its prose. */
export function withoutProse(value) {
  const isProse = (key, inner) => ["description", "title", "message"].includes(key) && typeof inner === "string";
  return JSON.parse(JSON.stringify(value, (key, inner) => (isProse(key, inner) ? undefined : inner)));
}

const branchesOf = (schema) => schema.anyOf ?? schema.oneOf;
const rulesOf = (schema) => (schema["x-kubernetes-validations"] ?? []).map(({ rule }) => rule);

function* valueBreaks(old, now, at) {
  const types = [now.type ?? []].flat();
  for (const type of now.type ? [old.type ?? "any value"].flat() : []) {
    if (!types.includes(type)) yield `${at} no longer takes ${type}`;
  }
  for (const value of now.enum ? (old.enum ?? ["any value"]) : []) {
    if (!now.enum.includes(value)) yield `${at} no longer takes ${value}`;
  }
  const differs = (key) => !isDeepStrictEqual(old[key], now[key]);
  const isWidened = (key) => key === "pattern" && WIDER_PATTERNS[old.pattern] === now.pattern;
  const changed = [
    ...LOWER_LIMITS.filter((key) => now[key] > (old[key] ?? -Infinity)),
    ...UPPER_LIMITS.filter((key) => now[key] < (old[key] ?? Infinity)),
    ...RESTRICTIONS.filter((key) => key in now && differs(key) && !isWidened(key)),
    ...FIXED.filter(differs),
  ];
  for (const key of changed) yield `${at} has another ${key}`;
  for (const rule of rulesOf(old)) if (!rulesOf(now).includes(rule)) yield `${at} lost the rule ${rule}`;
  for (const key of now.required ?? []) if (!old.required?.includes(key)) yield `${at}.${key} is now required`;
}

/** The ways in which a document that fits the JSON Schema `oldRoot` may be refused or misread under `newRoot`. */
export function schemaBreaks(oldRoot, newRoot) {
  const resolve = (schema, root) =>
    schema.$ref
      ? schema.$ref
          .split("/")
          .slice(1)
          .reduce((inner, key) => inner[key], root)
      : schema;

  function compare(oldSchema, newSchema, at) {
    if (oldSchema === false) return [];
    if (newSchema === false) return [`${at} is removed`];
    const [old, now] = [resolve(oldSchema, oldRoot), resolve(newSchema, newRoot)].map((one) =>
      one === true ? {} : one,
    );
    if (branchesOf(old)) return branchesOf(old).flatMap((branch) => compare(branch, now, at));
    if (branchesOf(now)) {
      const closestFirst = branchesOf(now)
        .map((branch) => compare(old, branch, at))
        .sort((a, b) => a.length - b.length);
      return closestFirst[0];
    }
    const inner = (key, step) =>
      key in old || key in now ? compare(old[key] ?? true, now[key] ?? true, at + step) : [];
    return [
      ...valueBreaks(old, now, at),
      ...Object.entries(old.properties ?? {}).flatMap(([key, one]) =>
        compare(one, now.properties?.[key] ?? false, `${at}.${key}`),
      ),
      ...inner("items", "[]"),
      ...inner("additionalProperties", ".*"),
      ...inner("propertyNames", ".<key>"),
    ];
  }
  return compare(oldRoot, newRoot, "$");
}

/** The ways in which a resource or a client of the CRD `old` may fail under `now`. */
export function crdBreaks(old, now) {
  const identity = ({ group, scope, names }) => ({
    group,
    scope,
    kind: names.kind,
    plural: names.plural,
    singular: names.singular,
  });
  const renamed = isDeepStrictEqual(identity(old.spec), identity(now.spec)) ? [] : ["the names or the scope changed"];
  const versions = old.spec.versions.flatMap((was) => {
    const is = now.spec.versions.find(({ name, served }) => name === was.name && served);
    if (!is) return [`${was.name} is no longer served`];
    const partsOf = ({ subresources = {}, additionalPrinterColumns = [] }) => [
      ...Object.keys(subresources).map((name) => `the subresource ${name}`),
      ...additionalPrinterColumns.map(({ name }) => `the column ${name}`),
    ];
    return [
      ...partsOf(was)
        .filter((part) => !partsOf(is).includes(part))
        .map((part) => `${part} is removed`),
      ...schemaBreaks(was.schema.openAPIV3Schema, is.schema.openAPIV3Schema),
    ];
  });
  return [...renamed, ...versions];
}

export async function readStackCrd(built) {
  const { items } = await built.json(undefined, "controller", "manifests", "--image=example.invalid/lading:1");
  return withoutProse(items.find(({ kind }) => kind === "CustomResourceDefinition"));
}
