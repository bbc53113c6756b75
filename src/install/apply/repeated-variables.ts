import { listAt, textAt, withValueAt } from "../../base/json.js";
import { literalPattern } from "../../base/text.js";
import type { KubeObject } from "../../manifest/object.js";
import { containerPaths } from "../../manifest/workloads.js";

/** The indexes of the items whose key comes again later in the list. */
export function repeatedIn(list: unknown[], keyOf: (item: unknown) => string): number[] {
  const keys = list.map(keyOf);
  return keys.flatMap((key, index) => (keys.lastIndexOf(key) > index ? index : []));
}

export const variableName = (variable: unknown) => textAt(variable, "name") ?? "";

/**
 * The workload with each environment variable once, since server-side apply refuses a list that has one twice. The
 * container sees the same values: the last entry of a name wins, and a `$(NAME)` gets the entry that came before it.
 */
export function withoutRepeatedVariables(object: KubeObject): KubeObject {
  return containerPaths(object).reduce((body, container) => {
    const env = listAt(body, ...container, "env");
    let single = env;
    for (let [first] = repeatedIn(env, variableName); first !== undefined; [first] = repeatedIn(single, variableName))
      single = withoutEntry(single, first);
    return single === env ? body : withValueAt(body, [...container, "env"], single);
  }, object);
}

/** Drops an entry that a later one overrides. If entries in between refer to it, it stays under another name. */
function withoutEntry(env: unknown[], index: number): unknown[] {
  const name = variableName(env[index]);
  const alias = `${name}_OVERRIDDEN_${index}`;
  const end = env.findIndex((entry, at) => at > index && variableName(entry) === name);
  // `$$` is an escaped dollar, so what follows it is no reference.
  const reference = new RegExp(`\\$\\$|\\$\\(${literalPattern(name)}\\)`, "g");
  const redirected = env.map((entry, at) => {
    const value = at > index && at <= end ? textAt(entry, "value") : undefined;
    const next = value?.replace(reference, (found) => (found === "$$" ? found : `$(${alias})`));
    return next === value ? entry : withValueAt(entry, ["value"], next);
  });
  const isReferred = redirected.some((entry, at) => entry !== env[at]);
  return isReferred ? withValueAt(redirected, [index, "name"], alias) : env.toSpliced(index, 1);
}
