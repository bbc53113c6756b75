import type { z } from "zod";
import { describePlace, LadingError, type Place } from "../../base/errors.js";
import { formatPath, type Path, valueAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { keysAt } from "./schema-lookup.js";

type Issue = z.core.$ZodIssue;
type Problem = { path: Path; message: string; isUnknownKey?: true };

const MAX_PROBLEMS = 50;

/** One error that lists every problem that the schema found, each with its line. */
export function configError(issues: readonly Issue[], value: unknown, placeOf: (path: Path) => Place): LadingError {
  const [first, ...others] = issues
    .slice(0, MAX_PROBLEMS)
    .flatMap((issue) => explain(issue, [], value))
    .map(({ path, message, isUnknownKey = false }) => ({ place: placeOf(path), message, isUnknownKey }))
    // A misspelt key often causes the other problems, so it comes first.
    .sort((a, b) => Number(b.isUnknownKey) - Number(a.isUnknownKey) || (a.place.line ?? 0) - (b.place.line ?? 0));
  return new LadingError("invalid-config", first?.message ?? "invalid", {
    place: first?.place,
    details: others.map(({ place, message }) => `${describePlace(place)}: ${message}`),
  });
}

/** Validates a command-line argument with the schema of the key that it will be written to. */
export function assertValid(schema: z.ZodType, argument: string): void {
  const [issue] = schema.safeParse(argument).error?.issues ?? [];
  if (issue) throw new LadingError("usage", `${JSON.stringify(argument)} is not valid: ${issue.message}`);
}

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  object: "a map",
  record: "a map",
  array: "a list",
  boolean: "true or false",
};

function explain(issue: Issue, base: Path, root: unknown): Problem[] {
  const path = [...base, ...(issue.path as Path)];
  const name = path.length > 0 ? `\`${formatPath(path)}\`` : "the file";
  const expected = (of: Issue) => (of.code === "invalid_type" && of.path.length === 0 ? TYPE_NAMES[of.expected] : "");
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys.slice(0, MAX_PROBLEMS).map((key) => {
        const known = keysAt(path);
        const guess = nearest(key, known);
        const advice = guess ? `Did you mean \`${guess}\`?` : `The known keys are ${known.join(", ")}.`;
        return { path: [...path, key], message: `unknown key \`${key}\` in ${name}. ${advice}`, isUnknownKey: true };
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
