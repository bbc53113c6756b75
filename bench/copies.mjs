// Larger projects, made of renamed copies of the bench stack's objects.
import { dirname } from "node:path";
import internals from "./internals.mjs";

/** The same object under another name, in another namespace and, if its kind is one of the stack's, another group. */
function copyOf(original, copy, groups) {
  const object = structuredClone(original);
  const { metadata, spec } = object;
  if (groups.has(object.apiVersion.split("/")[0])) object.apiVersion = `${copy}.${object.apiVersion}`;
  if (object.kind === "CustomResourceDefinition") {
    spec.group = `${copy}.${spec.group}`;
    metadata.name = `${spec.names.plural}.${spec.group}`;
  } else if (metadata.namespace && !/^(default|kube-system)$/.test(metadata.namespace)) {
    metadata.namespace += `-${copy}`;
  } else metadata.name += `-${copy}`;
  return object;
}

/** Gives the folder of a pulled project with `count` copies of each operator's objects. `operatorOf` says whose each is. */
export function copiesOf(releases, count, operatorOf = (name) => name) {
  const all = Object.values(releases).flat();
  const groups = new Set(all.flatMap(({ spec }) => (spec?.names ? spec.group : [])));
  const files = Object.entries(releases).flatMap(([name, objects]) =>
    Array.from({ length: count }, (_, copy) => [
      `${operatorOf(name, copy)}/${copy}.yaml`,
      objects.map((object) => copyOf(object, `c${copy}`, groups)),
    ]),
  );
  const operators = Object.fromEntries(files.map(([file]) => [dirname(file), { path: dirname(file) }]));
  return internals.pulledProject({ name: "bench", operators }, Object.fromEntries(files));
}
