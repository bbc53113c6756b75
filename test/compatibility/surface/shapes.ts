/** Scripts branch on the values of these keys, so the values are part of the shape. */
const ENUMERATED = new Set([
  "action",
  "code",
  "consent",
  "formatVersion",
  "outcome",
  "phase",
  "state",
  "status",
  "type",
]);

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

function* factsOf(value, path, key?) {
  const type = typeOf(value);
  yield `${path}: ${type}`;
  if (type === "array") for (const item of value) yield* factsOf(item, `${path}[]`);
  else if (type === "object")
    for (const [name, inner] of Object.entries(value)) yield* factsOf(inner, `${path}.${name}`, name);
  else if (ENUMERATED.has(key)) yield `${path} = ${value}`;
}

/** Each key path in a JSON value with its type, as `$.changes[].name: string`, and the enumerated values. */
export const shapeOf = (value) => [...new Set(factsOf(value, "$"))].sort();

/** What differs for a script between two sets of runs, each run with its `exit` code and the `shape` of its output. */
export function outputBreaks(old, now) {
  const pathOf = (fact) => /^(.*): \w+$/.exec(fact)?.[1];
  return Object.entries(old).flatMap(([name, { exit, shape: was = [] }]) => {
    if (!now[name]) return [`${name}: was not run`];
    const is = now[name].shape ?? [];
    const paths = new Set(was.flatMap((fact) => pathOf(fact) ?? []));
    return [
      ...(now[name].exit === exit ? [] : [`exits with ${now[name].exit}, not ${exit}`]),
      ...was.filter((fact) => !is.includes(fact)).map((fact) => `lost ${fact}`),
      ...is
        .filter((fact) => paths.has(pathOf(fact)) && !was.includes(fact))
        .map((fact) => `has another type in ${fact}`),
    ].map((text) => `${name}: ${text}`);
  });
}
