import type { z } from "zod";
import { describePlace, LadingError, type Place } from "../../base/errors.js";
import { formatPath, type Path, valueAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { configSchema } from "./schema.js";

type Issue = z.core.$ZodIssue;
type Fault = { path: Path; message: string };

const MOST_FAULTS = 50;

/** One error for all that the schema found, each fault with its line. */
export function configError(issues: readonly Issue[], value: unknown, placeOf: (path: Path) => Place): LadingError {
  const [first, ...others] = issues
    .slice(0, MOST_FAULTS)
    .flatMap((issue) => explain(issue, [], value))
    .map(({ path, message }) => ({ place: placeOf(path), message, unknown: message.startsWith("unknown") }))
    .sort((a, b) => Number(b.unknown) - Number(a.unknown) || (a.place.line ?? 0) - (b.place.line ?? 0));
  return new LadingError("invalid-config", first?.message ?? "invalid", {
    place: first?.place,
    details: others.map(({ place, message }) => `${describePlace(place)}: ${message}`),
  });
}

/** Holds an argument to the rule that it will have in the file. */
export function assertValid(schema: z.ZodType, argument: string): void {
  const [issue] = schema.safeParse(argument).error?.issues ?? [];
  if (issue) throw new LadingError("usage", `${JSON.stringify(argument)} will not do: ${issue.message}`);
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  object: "a map",
  record: "a map",
  array: "a list",
  boolean: "true or false",
};

function explain(issue: Issue, base: Path, root: unknown): Fault[] {
  const path = [...base, ...(issue.path as Path)];
  const name = path.length > 0 ? `\`${formatPath(path)}\`` : "the file";
  const expected = (of: Issue) => (of.code === "invalid_type" && of.path.length === 0 ? TYPE_NAMES[of.expected] : "");
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys.slice(0, MOST_FAULTS).map((key) => {
        const known = knownKeys(path);
        const guess = nearest(key, known);
        const advice = guess ? `Did you mean \`${guess}\`?` : `The known keys are ${known.join(", ")}.`;
        return { path: [...path, key], message: `unknown key \`${key}\` in ${name}. ${advice}` };
      });
    case "invalid_union": {
      const closest = issue.errors.find((branch) => !branch.some(expected));
      if (closest) return closest.flatMap((inner) => explain(inner, path, root));
      return [{ path, message: `${name} must be ${issue.errors.flat().map(expected).filter(Boolean).join(" or ")}` }];
    }
    case "invalid_key":
      return [{ path, message: `${name}: ${issue.issues[0]?.message}` }];
    case "invalid_type": {
      const absent = valueAt(root, ...path) === undefined;
      return [{ path, message: absent ? `${name} is missing` : `${name} must be ${TYPE_NAMES[issue.expected]}` }];
    }
    default:
      return [{ path, message: `${name}: ${issue.message}` }];
  }
}

/** The keys that the schema takes at `path`. */
function knownKeys(path: Path): string[] {
  let schemas: z.core.$ZodType[] = [configSchema];
  for (const step of path) schemas = schemas.flatMap((schema) => childSchemas(schema, step));
  return schemas
    .flatMap(alternatives)
    .flatMap(({ _zod: { def } }) => (def.type === "object" ? Object.keys(def.shape) : []));
}

function alternatives(schema: z.core.$ZodType): z.core.$ZodTypes[] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === "optional") return alternatives(def.innerType);
  return def.type === "union" ? def.options.flatMap(alternatives) : [schema as z.core.$ZodTypes];
}

function childSchemas(schema: z.core.$ZodType, step: string | number): z.core.$ZodType[] {
  return alternatives(schema).flatMap(({ _zod: { def } }) => {
    if (def.type === "object") return def.shape[step] ?? [];
    return def.type === "record" ? def.valueType : def.type === "array" ? def.element : [];
  });
}
