import { cached, groupBy, unique } from "../../base/collections.js";
import { LadingError, messageOf, type Place } from "../../base/errors.js";
import { isRecord, listAt, parseJson, recordAt, setOwn, textAt, valueAt } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import { INT_OR_STRING, PRESERVE, referenceResolver, referenceTo, type SchemaNode } from "../references.js";

/** Gives the schema of one version of a CRD, with what upstream's JSON Schema adds to it. It may be recursive. */
export type SchemaFiller = (crd: KubeObject, version: unknown) => SchemaNode;

const SECTIONS = ["definitions", "$defs", "components/schemas"];

/** A definition is matched by its field names only if it has this many. Fewer could match by chance. */
const MIN_FIELDS_TO_MATCH = 4;

const fieldNames = (schema: unknown) => Object.keys(recordAt(schema, "properties")).sort();

/** Where the CRD and the JSON Schema in `text` disagree, the JSON Schema wins. What it omits is taken from the CRD. */
export function schemaFiller(text: string, place: Place): SchemaFiller {
  const document = parseDocument(text, place);
  const resolve = referenceResolver(document, place);
  const definitions = SECTIONS.flatMap((section) =>
    Object.entries(recordAt(document, ...section.split("/"))).map(([name, schema]) => ({
      name,
      schema,
      reference: referenceTo(section, name) as unknown,
    })),
  );
  if (fieldNames(document).length > 0) definitions.push({ name: "", schema: document, reference: document });
  if (definitions.length === 0) throw new LadingError("invalid-schema", "this JSON Schema defines nothing", { place });
  const byFields = groupBy(definitions, ({ schema }) => fieldNames(schema).join());
  // What a CRD knows about a definition, such as its enums, also applies where that definition fills a gap.
  const firstFields = new Map<unknown, SchemaNode>();
  const adopted = new Map<unknown, SchemaNode>();

  function definitionOf(group: string | undefined, version: string | undefined, kind: string | undefined) {
    const declaredKinds = (schema: unknown) => listAt(schema, "x-kubernetes-group-version-kind");
    const isThisKind = (declared: unknown) =>
      textAt(declared, "group") === group &&
      textAt(declared, "version") === version &&
      textAt(declared, "kind") === kind;
    const isNamed = ({ name, schema }: (typeof definitions)[number]) =>
      declaredKinds(schema).length === 0 && (name === "" || name === kind || name.endsWith(`.${version}.${kind}`));
    const isKind = ({ name, schema }: (typeof definitions)[number]) =>
      name !== "" || [valueAt(schema, "properties", "kind", "const"), schemaKind(schema)].includes(kind);
    const found =
      definitions.find(({ schema }) => declaredKinds(schema).some(isThisKind)) ??
      definitions.filter(isNamed).find(isKind);
    return found && resolve(found.reference);
  }

  /** A kind that upstream does not describe may still contain types that it does. They are matched by field names. */
  function definitionWithSameFields(own: SchemaNode): SchemaNode | undefined {
    const names = fieldNames(own);
    const [only, other] = (names.length >= MIN_FIELDS_TO_MATCH && byFields.get(names.join())) || [];
    return only && !other ? resolve(only.reference) : undefined;
  }

  function adopt(upstream: SchemaNode): SchemaNode {
    const known = adopted.get(upstream);
    if (known) return known;
    const node = { ...upstream };
    adopted.set(upstream, node);
    if (upstream.properties) node.properties = firstFields.get(upstream.properties) ?? mergeFields({}, upstream);
    for (const key of ["items", "additionalProperties"]) if (isRecord(upstream[key])) node[key] = adopt(upstream[key]);
    return node;
  }

  function mergeFields(own: SchemaNode, upstream: SchemaNode | undefined): SchemaNode {
    const fields: SchemaNode = {};
    if (upstream?.properties) cached(firstFields, upstream.properties, () => fields);
    for (const name of unique([own, upstream].flatMap((schema) => Object.keys(recordAt(schema, "properties"))))) {
      setOwn(fields, name, merge(valueAt(own, "properties", name), valueAt(upstream, "properties", name)));
    }
    return fields;
  }

  function merge(own: unknown, given: unknown): unknown {
    if (!isRecord(own)) return isRecord(given) ? adopt(given) : own;
    const upstream = isRecord(given) ? given : definitionWithSameFields(own);
    const description = own.description ?? upstream?.description;
    const isScalar = upstream?.[INT_OR_STRING] || /^(string|integer|number)$/.test(`${upstream?.type}`);
    if (own[INT_OR_STRING] && isScalar) return { ...own, description };
    const isGap = own.type === "object" && !own.properties && !isRecord(own.additionalProperties);
    if (upstream && (upstream.type !== own.type || own.type === undefined || isGap)) {
      const { default: value, nullable = upstream.nullable, "x-kubernetes-embedded-resource": embedded } = own;
      const kept = upstream.type === own.type && { default: value, "x-kubernetes-embedded-resource": embedded };
      return { ...adopt(upstream), ...kept, nullable, description };
    }
    const node: SchemaNode = {
      ...own,
      description,
      definition: upstream?.definition,
      enum: upstream?.enum ?? own.enum,
    };
    if (own.properties) node.properties = mergeFields(own, upstream);
    if (own.properties && upstream?.properties) node.required = upstream.required;
    if (own.properties && upstream?.[PRESERVE]) node[PRESERVE] = true;
    if (own.type === "array") node.items = merge(own.items, upstream?.items);
    if (own.additionalProperties) {
      node.additionalProperties = merge(own.additionalProperties, upstream?.additionalProperties);
    }
    return node;
  }

  return (crd, version) => {
    const own = recordAt(version, "schema", "openAPIV3Schema");
    const kind = textAt(crd, "spec", "names", "kind");
    const upstream = definitionOf(textAt(crd, "spec", "group"), textAt(version, "name"), kind);
    // The server defines `apiVersion`, `kind` and `metadata` itself, and refuses a CRD that extends them.
    const { apiVersion: _version, kind: _kind, metadata: _metadata, ...properties } = recordAt(upstream, "properties");
    return {
      ...own,
      description: own.description ?? upstream?.description,
      properties: mergeFields(own, { properties }),
    };
  };
}

function schemaKind(schema: unknown): unknown {
  return valueAt(schema, "properties", "kind", "enum", 0) ?? valueAt(schema, "title");
}

function parseDocument(text: string, place: Place): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new LadingError("invalid-schema", `this is not JSON: ${messageOf(error)}`, {
      place,
      hint: "`schemas` takes a JSON Schema or an OpenAPI document, in JSON.",
    });
  }
}
