// The schemas of CRDs are nearly all of a revision's bytes, and parsed they take several times the memory. So they are
// kept as JSON, and parsed when they are read. A plan reads only those of the CRDs that it must check or compare.

import { deflateRawSync, inflateRawSync } from "node:zlib";
import { weakly } from "../base/collections.js";
import { canonicalJson, isRecord, listAt, parseJson, stringifyJson, valueAt, withValueAt } from "../base/json.js";
import { isCrd, type KubeObject } from "./object.js";

/**
 * In JSON without white space, this can only be the start of an object: inside a string, its quotes would be escaped.
 */
const OPENING = Buffer.from('{"openAPIV3Schema":{');
const KEY = "openAPIV3Schema";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN = 0x7b;
const CLOSE = 0x7d;

/** The position after the object that opens at `start`. */
function endOfObject(bytes: Buffer, start: number): number {
  const { length } = bytes;
  let depth = 0;
  for (let at = start; at < length; at++) {
    let byte = bytes[at];
    if (byte === QUOTE) {
      for (byte = bytes[++at]; at < length && byte !== QUOTE; byte = bytes[++at]) if (byte === BACKSLASH) at++;
    } else if (byte === OPEN) depth++;
    else if (byte === CLOSE && --depth === 0) return at + 1;
  }
  return length;
}

/**
 * Parses JSON, but each `openAPIV3Schema` only when it is first read. The result does not hold on to `bytes`: `again`
 * is called for them when a schema is needed.
 */
export function parseWithLazySchemas(bytes: Buffer, again: () => Buffer): unknown {
  // No input holds this key, so no value can be mistaken for a schema that was left out.
  const marker = crypto.randomUUID();
  const pieces: string[] = [];
  let end = 0;
  for (let found = bytes.indexOf(OPENING); found !== -1; found = bytes.indexOf(OPENING, end)) {
    const start = found + OPENING.length - 1;
    pieces.push(bytes.toString("utf8", end, start));
    end = endOfObject(bytes, start);
    pieces.push(`{"${marker}":[${start},${end}]}`);
  }
  const value = parseJson(pieces.join("") + bytes.toString("utf8", end));
  if (pieces.length > 0) deferSchemas(value, marker, again);
  return value;
}

function deferSchemas(value: unknown, marker: string, again: () => Buffer): void {
  if (typeof value !== "object" || value === null) return;
  for (const part of Object.values(value)) deferSchemas(part, marker, again);
  const range = valueAt(value, KEY, marker) as [number, number] | undefined;
  if (!range) return;
  defineSchema(value, () => again().subarray(...range));
}

/** The canonical JSON of each lazy schema, by the object that has it as its `openAPIV3Schema`. */
const jsonOf = new WeakMap<object, () => Buffer>();

function defineSchema(wrapper: object, json: () => Buffer): void {
  jsonOf.set(wrapper, json);
  const get = weakly(() => parseJson(json().toString()) as object);
  Object.defineProperty(wrapper, KEY, { get, enumerable: true });
}

/** Whether this is a map with `openAPIV3Schema` alone. The schema is not read, so a lazy one stays unparsed. */
export const isSchemaWrapper = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && KEY in value && Object.keys(value).length === 1;

/** The `schema` of each of a CRD's versions that is such a map, and the path to it. */
function schemaWrappers(object: KubeObject) {
  return (isCrd(object) ? listAt(object, "spec", "versions") : []).flatMap((version, index) => {
    const wrapper = valueAt(version, "schema");
    return isSchemaWrapper(wrapper) ? { wrapper, path: ["spec", "versions", index, "schema"] } : [];
  });
}

/** Keeps a schema's JSON, and gives the function that reads it back. */
export type SchemaStore = (json: Buffer) => () => Buffer;

/** Enough for the schemas of about ten large operators, so that most runs spend no time on compressing. */
const UNCOMPRESSED_BYTES = 8 * 2 ** 20;

/** Keeps the first `room` bytes as they are, and compresses the rest. */
export function createSchemaStore(room = UNCOMPRESSED_BYTES): SchemaStore {
  let left = room;
  return (json) => {
    left -= json.length;
    // zlib's result may be a view of a larger buffer, which the copy frees.
    return left >= 0 ? constant(json) : inflating(Buffer.from(deflateRawSync(json, { level: 1 })), json.length);
  };
}

// These are outside the store's function, so that the closure of `inflating` does not keep the uncompressed bytes.
const constant = (bytes: Buffer) => () => bytes;
const inflating = (bytes: Buffer, size: number) => () => inflateRawSync(bytes, { chunkSize: size + 64 });

/** An equal object whose schemas are lazy. It shares no text with the first, whose texts hold on to their whole file. */
export function withLazySchemas(object: KubeObject, store: SchemaStore): KubeObject {
  const wrappers = schemaWrappers(object).filter(({ wrapper }) => isRecord(wrapper[KEY]));
  const outline = wrappers.reduce((rest, { path }) => withValueAt(rest, path, {}), object);
  const copy = parseJson(stringifyJson(outline)) as KubeObject;
  for (const { wrapper, path } of wrappers) {
    defineSchema(valueAt(copy, ...path) as object, store(Buffer.from(canonicalJson(wrapper[KEY]))));
  }
  return copy;
}

/** The bytes of `canonicalJson`, without parsing a lazy schema. */
export function canonicalBytes(object: KubeObject): Buffer {
  const marker = crypto.randomUUID();
  const lazy = schemaWrappers(object).flatMap(({ wrapper, path }) => {
    const json = jsonOf.get(wrapper);
    return json ? { json, path } : [];
  });
  const outline = lazy.reduce((rest, { path }) => withValueAt(rest, path, { [KEY]: marker }), object);
  const texts = canonicalJson(outline).split(`"${marker}"`);
  return Buffer.concat(texts.flatMap((text, at) => [Buffer.from(text), ...(lazy[at] ? [lazy[at].json()] : [])]));
}
