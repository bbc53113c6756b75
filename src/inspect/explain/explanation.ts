import { sortBy } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import { listAt, stringifyJson, textAt } from "../../base/json.js";
import { listSome, nearest } from "../../base/text.js";
import { joinApiVersion, type KubeObject } from "../../manifest/object.js";
import { asResource, propertyOf, type Schema, SIZE_LIMITS, typeOf, valuesOf, versionsOf } from "../../schema/crd.js";
import { withResourceFields } from "../../schema/validate/metadata.js";
import { oneLine } from "../../schema/validate/rules.js";

/** One served version of one kind. */
export interface KindSchema {
  apiVersion: string;
  kind: string;
  schema: Schema;
}

/** `schema` is that of the field at `path`. */
export interface FieldSchema extends KindSchema {
  path: string[];
}

/** The versions of a kind that can be written, the storage version first. */
export function servedSchemas(crd: KubeObject): KindSchema[] {
  const [group = "", kind = ""] = [textAt(crd, "spec", "group"), textAt(crd, "spec", "names", "kind")];
  return versionsOf(crd)
    .filter(({ served }) => served)
    .sort((a, b) => Number(b.storage) - Number(a.storage))
    .map(({ name, schema }) => ({
      apiVersion: joinApiVersion({ group, version: name }),
      kind,
      schema: asResource(schema),
    }));
}

/** Reads `Kind.field.field`. The kind may be any of its names, in any case, and its group may follow it. */
export function lookUp(crds: readonly KubeObject[], query: string, apiVersion: string | undefined): FieldSchema {
  const [name = "", ...steps] = query.replace(/\[(\d*|\*)\]/g, "").split(".");
  const named = crds.filter((crd) => namesOf(crd).some((one) => one.toLowerCase() === name.toLowerCase()));
  if (named.length === 0) {
    const suggestion = nearest(name, crds.flatMap(namesOf));
    throw new LadingError("unknown-kind", `no pinned operator defines ${name}`, {
      hint: suggestion
        ? `Did you mean ${suggestion}?`
        : "`lading explain` lists the kinds. `lading capture` adds those that only a cluster has.",
    });
  }
  const groupOf = (crd: KubeObject) => textAt(crd, "spec", "group") ?? "";
  const withGroup = named.filter((crd) => `${steps.join(".")}.`.startsWith(`${groupOf(crd)}.`));
  const [qualified] = withGroup.sort((a, b) => groupOf(b).length - groupOf(a).length);
  const offered = (qualified ? [qualified] : named).map(servedSchemas);
  const choices = offered.flatMap((versions) =>
    versions.filter((one) => !apiVersion || one.apiVersion === apiVersion).slice(0, 1),
  );
  const fields = qualified ? steps.slice(groupOf(qualified).split(".").length) : steps;
  // Kinds of one name in several groups are told apart by the field that is asked for, where only one has it.
  const withField = choices.filter((one) => !(descend(one, fields) instanceof LadingError));
  const [chosen, alternative] = withField.length > 0 ? withField : choices;
  if (!chosen || alternative) {
    const cause = alternative ? `${name} is a kind in more than one group` : `${name} is not served at ${apiVersion}`;
    const known = (alternative ? choices : offered.flat()).map((one) => one.apiVersion).join(" or ");
    throw new LadingError("unknown-kind", cause, { hint: `Add --api-version with ${known}.` });
  }
  const found = descend(chosen, fields);
  if (found instanceof LadingError) throw found;
  return found;
}

function namesOf(crd: KubeObject): string[] {
  const names = ["kind", "plural", "singular"].map((key) => textAt(crd, "spec", "names", key));
  return [...names, ...listAt(crd, "spec", "names", "shortNames")].filter((name) => typeof name === "string");
}

function descend(root: KindSchema, steps: readonly string[]): FieldSchema | LadingError {
  const path: string[] = [];
  let { schema } = root;
  for (let rest = steps.filter(Boolean); rest.length > 0; ) {
    const parent = elementOf(schema);
    // A field's own name may hold dots.
    const key = rest.map((_, index) => rest.slice(0, index + 1).join(".")).find((one) => propertyOf(parent, one));
    if (key === undefined) {
      const known = Object.keys(parent.properties ?? {});
      const suggestion = nearest(rest[0] ?? "", known);
      return new LadingError("unknown-field", `${[root.kind, ...path].join(".")} has no field ${rest[0]}`, {
        hint: suggestion
          ? `Did you mean ${suggestion}?`
          : known.length > 0
            ? `It has ${listSome(known, 20)}.`
            : undefined,
      });
    }
    schema = propertyOf(parent, key) ?? {};
    path.push(key);
    rest = rest.slice(key.split(".").length);
  }
  return { ...root, schema, path };
}

/** What is inside any lists and maps. */
export function elementOf(schema: Schema): Schema {
  const inner = schema.items ?? (schema.properties ? undefined : valuesOf(schema));
  return inner ? elementOf(inner) : withResourceFields(schema);
}

export function fieldsOf(schema: Schema): { name: string; schema: Schema; required: boolean }[] {
  const { properties = {}, required = [] } = elementOf(schema);
  return sortBy(Object.entries(properties), ([name]) => name).map(([name, field]) => {
    return { name, schema: field, required: required.includes(name) && field.default == null };
  });
}

/** A type as kubectl writes it: `[]string`, or `map[string]object`. */
export function typeName(schema: Schema): string {
  const values = schema.properties ? undefined : valuesOf(schema);
  if (schema.items) return `[]${typeName(schema.items)}`;
  return values ? `map[string]${typeName(values)}` : typeOf(schema);
}

const LIMITS = ["default", "minimum", "maximum", "multipleOf", ...SIZE_LIMITS] as const;

/** What a value has to satisfy beside its type, one constraint per line. */
export function constraintsOf(schema: Schema): string[] {
  const isExclusive = { minimum: schema.exclusiveMinimum, maximum: schema.exclusiveMaximum } as Record<string, unknown>;
  const keys = schema["x-kubernetes-list-type"] === "set" ? ["value"] : schema["x-kubernetes-list-map-keys"];
  const inner = schema.items ?? valuesOf(schema);
  return [
    schema.enum && `one of: ${schema.enum.map((member) => stringifyJson(member)).join(", ")}`,
    ...LIMITS.map(
      (key) => schema[key] != null && `${key}: ${stringifyJson(schema[key])}${isExclusive[key] ? " (exclusive)" : ""}`,
    ),
    schema.type === "string" && schema.format && `format: ${schema.format}`,
    schema.pattern && `pattern: ${schema.pattern}`,
    keys && `unique by: ${keys.join(", ")}`,
    schema["x-kubernetes-preserve-unknown-fields"] && "takes any other field",
    ...(schema["x-kubernetes-validations"] ?? []).map(({ message, rule }) => `rule: ${oneLine(message ?? rule)}`),
    ...(inner ? constraintsOf(inner).map((constraint) => `each, ${constraint}`) : []),
  ].filter((line): line is string => typeof line === "string" && line !== "");
}
