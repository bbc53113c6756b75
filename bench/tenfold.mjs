// The bench stack ten times over as one project, and nine times over with each copy an operator of its own.
import { dirname } from "node:path";
import { inOrder, ladingJobs, onFreshCluster, prepare, rowsOf } from "./clusters.mjs";
import internals from "./internals.mjs";
import { atMost, benchOperators, takeTurns } from "./measure.mjs";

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
function copiesOf(releases, count, operatorOf = (name) => name) {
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

/** One round, since an install takes minutes. */
export async function benchTenfold() {
  const { releases } = await prepare(benchOperators());
  const jobsIn = (dir) => onFreshCluster((env) => inOrder(ladingJobs(dir, env)));
  const sizes = await takeTurns(1, {
    once: jobsIn(await copiesOf(releases, 1)),
    tenfold: jobsIn(await copiesOf(releases, 10)),
    // A Stack takes 64 operators.
    "63 operators": jobsIn(await copiesOf(releases, 9, (name, copy) => `${name}-${copy}`)),
  });
  const targets = [
    ...Object.entries(sizes.tenfold).map(([job, { seconds }]) =>
      atMost(`tenfold ${job}, times as long`, seconds / sizes.once[job].seconds, 10),
    ),
    ...["apply", "plan"].map((job) => atMost(`tenfold ${job}, megabytes`, sizes.tenfold[job].peakMegabytes, 250)),
  ];
  return { rows: rowsOf(sizes), targets };
}
