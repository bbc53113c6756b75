import { createHash } from "node:crypto";
import { isRecord, valueAt, withValueAt } from "../../src/base/json.js";
import { fieldOf } from "../../src/schema/crd.js";

/** Choices that depend on the seed alone. */
export function chooser(seed) {
  let count = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${count++}`).digest().readUInt32BE() % limit;
  return { below, one: (items) => items[below(items.length)], chance: (percent) => below(100) < percent };
}

const TEXTS = [
  ...[
    "",
    "a",
    "web",
    "Web",
    "a b",
    "a.b",
    "*.example.com",
    "-a",
    "/",
    "/a//b",
    "é",
    "10.0.0.1",
    "10.0.0.0/8",
    "80",
    "5s",
  ],
  ...["1h30m", "1Gi", "50%", "https://example.com/a", "2024-02-29T10:00:00Z", "2023-02-29", "YQ==", "a".repeat(64)],
  "a".repeat(300),
];
const NUMBERS = [0, 1, 2, 3, -1, 80, 443, 65536, 2 ** 31, 2n ** 60n];
const ODD = [null, true, 7, 1.5, "text", [], ["a"], {}, { a: 1 }];

/** A value that mostly fits the schema, and often misses one of its limits. */
export function sampleOf(schema, choose, depth = 0) {
  if (choose.chance(3)) return choose.one(ODD);
  if (schema.enum && choose.chance(85)) return choose.one(schema.enum);
  const edges = [schema.minimum, schema.maximum].filter((edge) => typeof edge === "number");
  const type = schema["x-kubernetes-int-or-string"] ? choose.one(["integer", "string"]) : schema.type;
  if (type === "string") return choose.one(TEXTS);
  if (type === "boolean") return choose.chance(50);
  if (type === "number" && choose.chance(30)) return 2.5;
  if (type === "integer" || type === "number")
    return choose.one([...NUMBERS, ...edges.flatMap((e) => [e - 1, e, e + 1])]);
  if (type === "array") return Array.from({ length: choose.below(3) }, () => sampleOf(schema.items, choose, depth + 1));
  if (type !== "object") return choose.one(ODD);
  const names = Object.keys(schema.properties ?? {});
  const odds = depth > 3 ? 0 : Math.min(60, 200 / names.length);
  const keys = names.filter((name) => schema.required?.includes(name) || choose.chance(odds));
  if ((schema.additionalProperties || schema["x-kubernetes-preserve-unknown-fields"]) && choose.chance(70))
    keys.push("key");
  return Object.fromEntries(keys.map((key) => [key, sampleOf(fieldOf(schema, key) ?? {}, choose, depth + 1)]));
}

function placesIn(value, schema, path) {
  const parts = Array.isArray(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
  const inner = (key) => (Array.isArray(value) ? schema.items : fieldOf(schema, key)) ?? {};
  return [{ path, schema }, ...parts.flatMap(([key, part]) => placesIn(part, inner(key), [...path, key]))];
}

const METADATA_EDITS = [
  (text) => [["name"], text],
  (text) => [["labels", "app"], text],
  (text) => [["labels", text], "a"],
  (text) => [["annotations", text], "a"],
  (text) => [["finalizers"], [text]],
  (text) => [["label"], text],
];

/** The object with one edit of the kind that people make: by mistake, or to use another field. */
export function mutate(object, root, choose) {
  if (choose.chance(5)) {
    const [path, value] = choose.one(METADATA_EDITS)(choose.one(TEXTS));
    return withValueAt(object, ["metadata", ...path], value);
  }
  const places = placesIn(object, root, []).filter(
    ({ path }) => path.length > 0 && !/^(apiVersion|kind|metadata)$/.test(path[0]),
  );
  if (places.length === 0) return { ...object, spec: sampleOf(root.properties.spec, choose) };
  const { path, schema } = choose.one(places);
  const value = valueAt(object, ...path);
  const put = (next, ...steps) => withValueAt(object, [...path, ...steps], next);
  if (choose.chance(12)) return put(undefined);
  if (choose.chance(10)) return put(choose.one(ODD));
  if (Array.isArray(value) && value.length > 0 && choose.chance(50)) return put([...value, choose.one(value)]);
  const names = Object.keys(schema.properties ?? {});
  if (!isRecord(value) || names.length === 0) return put(sampleOf(schema, choose));
  const name = choose.one(names);
  return put(sampleOf(schema.properties[name], choose), choose.chance(12) ? `${name}x` : name);
}
