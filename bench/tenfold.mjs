// The bench stack with each operator ten times as large.
import { inOrder, ladingJobs, onFreshCluster, prepare, rowsOf } from "./clusters.mjs";
import { copiesOf } from "./copies.mjs";
import { atMost, benchOperators, takeTurns } from "./measure.mjs";

/** One round, since an install takes minutes. */
export async function benchTenfold() {
  const { releases } = await prepare(benchOperators());
  const jobsIn = (dir) => onFreshCluster((env) => inOrder(ladingJobs(dir, env)));
  const sizes = await takeTurns(1, {
    once: jobsIn(await copiesOf(releases, 1)),
    tenfold: jobsIn(await copiesOf(releases, 10)),
  });
  const targets = [
    ...Object.entries(sizes.tenfold).map(([job, { seconds }]) =>
      atMost(`tenfold ${job}, times as long`, seconds / sizes.once[job].seconds, 10),
    ),
    ...["apply", "plan"].map((job) => atMost(`tenfold ${job}, megabytes`, sizes.tenfold[job].peakMegabytes, 250)),
  ];
  return { rows: rowsOf(sizes), targets };
}
