// Whether memory follows the largest operator: the bench stack once, and nine times over with each copy an operator
// of its own. A Stack takes 64 operators.
import { inOrder, ladingJob, ladingJobs, onFreshCluster, prepare, rowsOf } from "./clusters.mjs";
import { copiesOf } from "./copies.mjs";
import { atMost, benchOperators, takeTurns } from "./measure.mjs";

/** The releases with a new annotation on every object, so that an upgrade writes them all. */
function nextVersionOf(releases) {
  const next = structuredClone(releases);
  for (const { metadata } of Object.values(next).flat())
    metadata.annotations = { ...metadata.annotations, "example.com/release": "2" };
  return next;
}

/** One round, since each change of 63 operators takes minutes. */
export async function benchOperatorCount() {
  const { releases } = await prepare(benchOperators());
  async function jobsFor(count) {
    const projectOf = (version) => copiesOf(version, count, (name, copy) => `${name}-${copy}`);
    const [first, next] = [await projectOf(releases), await projectOf(nextVersionOf(releases))];
    return onFreshCluster((env) =>
      inOrder({
        ...ladingJobs(first, env),
        upgrade: ladingJob("apply --yes --no-wait --timeout 20m", next, env),
        rollback: ladingJob("rollback --yes --no-wait --timeout 20m", next, env),
        uninstall: ladingJob("uninstall --yes --timeout 20m", next, env),
      }),
    );
  }
  const counts = await takeTurns(1, { "7 operators": await jobsFor(1), "63 operators": await jobsFor(9) });
  const growthOf = (job) => counts["63 operators"][job].peakMegabytes / counts["7 operators"][job].peakMegabytes;
  const targets = Object.keys(counts["7 operators"]).map((job) =>
    atMost(`${job} of nine times the operators, times the memory`, growthOf(job), 1.5),
  );
  return { rows: rowsOf(counts), targets };
}
