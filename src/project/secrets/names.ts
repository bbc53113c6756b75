// Environments share vendored files, so a name is a secret's in the whole project if any environment gives it a source.

import { LadingError, type Place } from "../../base/errors.js";
import type { Path } from "../../base/json.js";
import type { RawConfig } from "../config/schema.js";

/** The top level of `lading.yaml` and each environment, with the path to it. */
function scopesOf(raw: RawConfig) {
  const environments = Object.entries(raw.environments ?? {});
  return [{ scope: raw, path: [] }, ...environments.map(([name, scope]) => ({ scope, path: ["environments", name] }))];
}

/** The project's named secrets, each with the first `example` that is given for it. */
export function secretNamesOf(raw: RawConfig): Map<string, string | undefined> {
  const names = new Map<string, string | undefined>();
  for (const [name, { example }] of scopesOf(raw).flatMap(({ scope }) => Object.entries(scope.secrets ?? {})))
    names.set(name, names.get(name) ?? example);
  return names;
}

export function assertDistinctNames(raw: RawConfig, placeOf: (path: Path) => Place): void {
  const secrets = secretNamesOf(raw);
  for (const { scope, path } of scopesOf(raw)) {
    const name = Object.keys(scope.substitutions ?? {}).find((key) => secrets.has(key));
    if (name === undefined) continue;
    throw new LadingError("invalid-config", `${name} is both a substitution and a secret`, {
      place: placeOf([...path, "substitutions", name]),
      hint: "Remove one of them. A substitution is stored in the clear.",
    });
  }
}

/** Those of `names` that stand in these texts as `${NAME}`, in any form of expression. */
export function namesUsedIn(texts: readonly string[], names: Iterable<string>): string[] {
  return [...names].filter((name) => texts.some((text) => new RegExp(`(?<!\\$)\\$\\{#?${name}\\b`).test(text))).sort();
}
