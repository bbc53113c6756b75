// One view of everything that has named fields: maps, a container's variables and flags, and YAML or JSON in a string.

import { isMap, isScalar, isSeq, parseDocument } from "yaml";
import { isRecord, type Path, textAt } from "../../base/json.js";
import type { Slot } from "./mention.js";

/** A field has a `slot` if it is a scalar, and otherwise `fields`. */
export interface Field {
  key: string;
  slot?: Slot;
  fields?: Field[];
}

const FLAG_WITH_VALUE = /^(--?[\w.-]+=)(\S*)$/;
const MAY_HOLD_IMAGE = /(image|repository|hub)["']?\s*:/i;

/** A key that starts with an underscore holds sample settings, which nothing reads. */
export const isSkipped = (path: Path) =>
  path.at(-1) === "metadata" || (path.length === 2 && path[0] === "data" && `${path[1]}`.startsWith("_"));

/** A container's image, or that of an image volume. */
export const isContainerImage = (path: Path) =>
  (path.at(-1) === "image" && /containers$/i.test(`${path.at(-3)}`)) ||
  (path.at(-1) === "reference" && path.at(-2) === "image" && path.at(-4) === "volumes");

export const isArgumentList = (key: unknown) => key === "args" || key === "command";

/** The fields of a map or a list that is at `path` of an object. */
export function fieldsOf(value: unknown, path: Path): Field[] {
  if (isRecord(value)) return Object.entries(value).flatMap(([key, part]) => fieldOf(key, part, [...path, key]));
  if (!Array.isArray(value)) return [];
  const key = `${path.at(-1)}`;
  return value.flatMap((item, index) => {
    const at = [...path, index];
    const variable = key === "env" && textAt(item, "name");
    if (variable) return fieldOf(variable, textAt(item, "value"), [...at, "value"]);
    const [, flag, text = ""] = (isArgumentList(key) && typeof item === "string" && FLAG_WITH_VALUE.exec(item)) || [];
    if (flag) return { key: flag, slot: { path: at, text, span: { start: flag.length, end: item.length } } };
    return typeof item === "object" ? fieldOf(key, item, at) : [];
  });
}

function fieldOf(key: string, value: unknown, path: Path): Field[] {
  if (isSkipped(path) || isContainerImage(path)) return [];
  if (typeof value === "object") return [{ key, fields: fieldsOf(value, path) }];
  if (typeof value !== "string" && typeof value !== "number") return [];
  const text = `${value}`;
  if (!MAY_HOLD_IMAGE.test(text)) return [{ key, slot: { path, text } }];
  const { contents, errors } = parseDocument(text, { schema: "failsafe", uniqueKeys: false, logLevel: "silent" });
  return errors.length > 0 || isScalar(contents) ? [] : [{ key, fields: embeddedFields(contents, key, path) }];
}

function embeddedFields(parent: unknown, parentKey: string, path: Path): Field[] {
  const entries = isMap(parent)
    ? parent.items.map(({ key, value }) => [isScalar(key) ? `${key.value}` : "", value] as const)
    : isSeq(parent)
      ? parent.items.flatMap((item) => (isScalar(item) ? [] : [[parentKey, item] as const]))
      : [];
  return entries.flatMap(([key, node]): Field | [] => {
    if (!isScalar(node)) return { key, fields: embeddedFields(node, key, path) };
    const [start = 0, end = 0] = node.range ?? [];
    // Text cannot be put in the place of a block, or of a value that is left out, without changing what is around it.
    if (start === end || node.type?.startsWith("BLOCK")) return [];
    const isNull = node.type === "PLAIN" && /^(null|~)$/.test(`${node.value}`);
    return { key, slot: { path, text: isNull ? "" : `${node.value}`, span: { start, end, isScalar: true } } };
  });
}
