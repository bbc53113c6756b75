import { cached } from "../base/collections.js";
import { isRecord, listAt, recordAt, textAt } from "../base/json.js";
import { NO_ITEMS } from "../schema/keywords.js";
import { INT_OR_STRING, PRESERVE, type SchemaNode } from "../schema/references.js";
import { descriptionOf, tagsOf } from "./docs.js";
import { literal } from "./text.js";

/** `key` is equal for two types exactly when they are the same. */
export type Type = { key: string } & (
  | { is: "text" }
  | { is: "array" | "map"; of: Type }
  | { is: "union"; members: Type[] }
  | { is: "shape"; shape: Shape }
);

export interface Field {
  name: string;
  type: Type;
  required: boolean;
  /** The server fills it in, so it may be left out and is always read back. */
  defaulted: boolean;
  description: string;
  tags: string[];
}

/** An object type with named fields. */
export interface Shape {
  fields: Field[];
  /** It takes other fields too. */
  open: boolean;
  /** What a JSON Schema or OpenAPI calls it. */
  definition: string | undefined;
  /** Empty unless all its uses agree on one. */
  description: string;
}

/** Called for each field whose schema does not give its type. */
export type GapListener = (path: readonly string[], cause: string) => void;

const text = (key: string): Type => ({ is: "text", key });

const UNKNOWN = text("unknown");
const EMBEDDED = "x-kubernetes-embedded-resource";
const SCALARS = new Map<unknown, Type>([
  ["string", text("string")],
  ["integer", text("number")],
  ["number", text("number")],
  ["boolean", text("boolean")],
]);

const containerOf = (is: "array" | "map", of: Type): Type => ({ is, of, key: `${is}(${of.key})` });

function union(types: Type[]): Type {
  const all = types.flatMap((type) => (type.is === "union" ? type.members : [type]));
  const byKey = new Map(all.map((member) => [member.key, member]));
  const members = [...byKey.values()];
  if (byKey.has(UNKNOWN.key)) return UNKNOWN;
  return members.length === 1 ? (members[0] as Type) : { is: "union", members, key: [...byKey.keys()].join("|") };
}

/** Turns schemas into types. Shapes that are equal, comments and all, come out as one. */
export class ShapeTable {
  readonly #byContent = new Map<string, Type>();
  /** By `properties`, which is how a recursive schema is recognised. */
  readonly #byIdentity = new Map<unknown, Map<string, Type>>();
  readonly #descriptions = new Map<string, number>();
  readonly #path: string[] = [];
  /** The lists and maps since the last shape. */
  #entered = new Set<unknown>();
  #onGap: GapListener = () => {};
  #count = 0;

  /** The fields of a kind's root, other than its type and metadata. */
  rootFields(schema: SchemaNode, onGap: GapListener): Field[] {
    this.#onGap = onGap;
    const { apiVersion: _version, kind: _kind, metadata: _metadata, ...properties } = recordAt(schema, "properties");
    return this.#fields(properties, listAt(schema, "required"));
  }

  #fields(properties: SchemaNode, required: unknown[]): Field[] {
    return Object.keys(properties)
      .sort()
      .map((name) => {
        const given = properties[name];
        const schema = isRecord(given) ? given : {};
        return {
          name,
          type: this.#below(name, schema),
          required: required.includes(name),
          defaulted: schema.default !== undefined && schema.default !== null,
          description: descriptionOf(schema),
          tags: tagsOf(schema),
        };
      });
  }

  #below(step: string, schema: unknown): Type {
    this.#path.push(step);
    const node = isRecord(schema) ? schema : {};
    const type = this.#type(node);
    this.#path.pop();
    return node.nullable === true ? union([type, text("null")]) : type;
  }

  #type(schema: SchemaNode): Type {
    const values = listAt(schema, "enum");
    if (values.length > 0 && values.every((value) => value === null || typeof value !== "object")) {
      return union(values.map((value) => text(literal(value))));
    }
    if (schema[INT_OR_STRING]) return union([text("number"), text("string")]);
    const scalar = SCALARS.get(schema.type);
    if (scalar) return scalar;
    const hasFields = Object.keys(recordAt(schema, "properties")).length > 0;
    if (schema[EMBEDDED] || (hasFields && (schema.type === "object" || (!schema.type && !schema[PRESERVE])))) {
      return this.#shape(schema);
    }
    // A recursive list or map has no name to be referred to by.
    if (this.#entered.has(schema)) return UNKNOWN;
    this.#entered.add(schema);
    const type = this.#container(schema);
    this.#entered.delete(schema);
    return type;
  }

  #container(schema: SchemaNode): Type {
    const { type, items, additionalProperties: values } = schema;
    if (type === "array") {
      return containerOf(
        "array",
        isRecord(items) && items !== NO_ITEMS ? this.#below("[]", items) : this.#gap("an array with no `items`"),
      );
    }
    if (type === "object") {
      if (isRecord(values)) return containerOf("map", this.#below("*", values));
      return containerOf("map", values || schema[PRESERVE] ? UNKNOWN : text("never"));
    }
    if (type) return this.#gap(`of the unknown type ${literal(type)}`);
    const choices = listAt(schema, "anyOf");
    if (choices.length > 0 && choices.every((choice) => textAt(choice, "type"))) {
      return union(choices.map((choice) => this.#below("", choice)));
    }
    return schema[PRESERVE] ? UNKNOWN : this.#gap("a field with no `type`");
  }

  #gap(cause: string): Type {
    this.#onGap(this.#path, cause);
    return UNKNOWN;
  }

  #shape(schema: SchemaNode): Type {
    const open = Boolean(schema[PRESERVE] || schema.additionalProperties);
    const required = listAt(schema, "required");
    const variants = cached(this.#byIdentity, schema.properties ?? schema, () => new Map<string, Type>());
    const variant = `${open} ${schema[EMBEDDED]} ${required}`;
    const description = textAt(schema, "description") ?? "";
    let type = variants.get(variant);
    if (!type) {
      const shape: Shape = { fields: [], open, definition: textAt(schema, "definition"), description };
      const fresh: Type = { is: "shape", shape, key: `#${this.#count++}` };
      variants.set(variant, fresh);
      if (isRecord(schema.additionalProperties)) this.#gap("an object with both `properties` and a map of values");
      const outer = this.#entered;
      this.#entered = new Set();
      shape.fields = schema[EMBEDDED]
        ? this.#resourceFields(schema)
        : this.#fields(recordAt(schema, "properties"), required);
      this.#entered = outer;
      type = cached(this.#byContent, this.#contentOf(shape), () => fresh);
      variants.set(variant, type);
    }
    if (type.is === "shape" && type.shape.description !== description) type.shape.description = "";
    return type;
  }

  #resourceFields(schema: SchemaNode): Field[] {
    const { metadata: _metadata, ...own } = recordAt(schema, "properties");
    const properties = { apiVersion: { type: "string" }, kind: { type: "string" }, ...own };
    const metadata = { name: "metadata", type: text("common.Metadata"), description: "", tags: [] };
    const fields = this.#fields(properties, ["apiVersion", "kind", ...listAt(schema, "required")]);
    return [...fields, { ...metadata, required: false, defaulted: false }];
  }

  #contentOf({ fields, open }: Shape): string {
    let content = `${open}`;
    for (const { name, type, required, description, tags } of fields) {
      const comment = cached(this.#descriptions, description, () => this.#descriptions.size);
      content += `\n${name.length} ${name} ${type.key} ${required} ${comment} ${tags}`;
    }
    return content;
  }
}

/** The shapes that a type names itself, without those that they name in turn. */
export function shapesIn(type: Type): Shape[] {
  if (type.is === "text") return [];
  if (type.is === "shape") return [type.shape];
  return type.is === "union" ? type.members.flatMap(shapesIn) : shapesIn(type.of);
}
