import { listAt, type Path, recordAt, textAt, valueAt } from "../../base/json.js";
import type { Schema } from "../crd.js";
import { decode, type OnUnknown } from "./decode.js";
import { isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from "./formats.js";
import { checkValue, type FieldIssue, showValue } from "./values.js";

const text: Schema = { type: "string" };
const time: Schema = { type: "string", format: "date-time" };
const textMap: Schema = { type: "object", additionalProperties: text };
const nonEmpty: Schema = { type: "string", minLength: 1 };

/** `metadata`, which a CRD's schema leaves to the server. */
const METADATA: Schema = {
  type: "object",
  properties: {
    name: text,
    generateName: text,
    namespace: text,
    labels: textMap,
    annotations: textMap,
    finalizers: { type: "array", items: text },
    ownerReferences: {
      type: "array",
      items: {
        type: "object",
        required: ["apiVersion", "kind", "name", "uid"],
        properties: {
          apiVersion: nonEmpty,
          kind: nonEmpty,
          name: nonEmpty,
          uid: nonEmpty,
          controller: { type: "boolean" },
          blockOwnerDeletion: { type: "boolean" },
        },
      },
    },
    uid: text,
    selfLink: text,
    resourceVersion: text,
    generation: { type: "integer" },
    creationTimestamp: time,
    deletionTimestamp: time,
    deletionGracePeriodSeconds: { type: "integer" },
    managedFields: { type: "array", items: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
  },
};

const ANNOTATION_BYTES = 256 * 1024;
const NAME_RULE = "must be at most 253 lower-case letters, digits, dashes and dots, with a letter or digit at each end";
const KEY_RULE = "must be at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end";

/** Checks `apiVersion`, `kind` and `metadata` of the resource at `at`: the whole object, or one embedded in it. */
export function* resourceFaults(resource: unknown, at: Path, onUnknown: OnUnknown): Iterable<FieldIssue> {
  const isRoot = at.length === 0;
  for (const key of ["apiVersion", "kind"]) {
    if (!textAt(resource, key)) yield { at: [...at, key], message: "is required, as text" };
  }
  const base = [...at, "metadata"];
  const metadata = decode(valueAt(resource, "metadata") ?? {}, METADATA, base, onUnknown);
  yield* checkValue(metadata, METADATA, base).faults;

  function* check(test: (text: string) => boolean, message: string, value: unknown, ...steps: Path) {
    if (typeof value !== "string" || test(value)) return;
    yield { at: [...base, ...steps], message: `${message}, and is ${showValue(value)}` };
  }
  const name = textAt(metadata, "name") || undefined;
  if (isRoot && !name) yield { at: [...base, "name"], message: "is required, unless there is a generateName" };
  if (isRoot) yield* check(isDnsSubdomain, NAME_RULE, name, "name");
  else yield* check((part) => !/^\.\.?$|[/%]/.test(part), "must be usable in a URL's path", name, "name");
  yield* check(isDnsLabel, "must be a namespace's name", textAt(metadata, "namespace") || undefined, "namespace");
  for (const [key, value] of Object.entries(recordAt(metadata, "labels"))) {
    yield* check(isQualifiedName, `its key ${KEY_RULE}`, key, "labels", key);
    yield* check(isLabelValue, KEY_RULE, value, "labels", key);
  }
  const annotations = Object.entries(recordAt(metadata, "annotations"));
  for (const [key] of annotations)
    yield* check(isQualifiedName, `its key ${KEY_RULE}`, key.toLowerCase(), "annotations", key);
  if (Buffer.byteLength(annotations.flat().join("")) > ANNOTATION_BYTES) {
    yield { at: [...base, "annotations"], message: `must come to at most ${ANNOTATION_BYTES / 1024} KiB` };
  }
  for (const [index, finalizer] of listAt(metadata, "finalizers").entries()) {
    yield* check(isQualifiedName, KEY_RULE, finalizer, "finalizers", index);
  }
}

/** A resource's schema with the fields that the server adds to it. Any other schema is returned unchanged. */
export function withResourceFields(schema: Schema): Schema {
  if (!schema["x-kubernetes-embedded-resource"]) return schema;
  const own = schema.properties?.metadata;
  const metadata = { ...METADATA, ...own, properties: { ...METADATA.properties, ...own?.properties } };
  const properties = { apiVersion: text, kind: text, ...schema.properties, metadata };
  return { ...schema, properties, required: ["apiVersion", "kind", ...(schema.required ?? [])] };
}
