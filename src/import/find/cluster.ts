import { qualifiedName } from "../../install/policy/contents.js";
import type { Cluster } from "../../kube/cluster.js";
import { refOf } from "../../manifest/object.js";
import { describeRelease, type FoundRelease, type ImportContext } from "../model.js";
import { findArgoReleases } from "./argocd.js";
import { listHelmReleases, releaseOf, withFluxSettings } from "./flux.js";
import { findHelmReleases } from "./helm.js";

/** The releases of Helm and Flux, and Argo CD's Applications that have a chart. `named` may have the name of an Application or a HelmRelease. */
export async function findInCluster(
  cluster: Cluster,
  context: ImportContext,
  named: readonly string[],
  isWanted: (release: Pick<FoundRelease, "namespace" | "release">) => boolean,
): Promise<FoundRelease[]> {
  const managed = await listHelmReleases(cluster, context);
  const byFluxName = managed
    .filter((one) => named.includes(refOf(one).name) || named.includes(qualifiedName(one)))
    .map(releaseOf);
  const [helm, argo] = await Promise.all([
    findHelmReleases(cluster, context, (one) => isWanted(one) || byFluxName.includes(describeRelease(one))),
    findArgoReleases(cluster, context),
  ]);
  // Any Application tells where a chart is, also one for another cluster.
  const releases = (await withFluxSettings(cluster, context, managed, helm)).map((release) => ({
    ...release,
    location: release.location ?? argo.find(({ found }) => found.chart === release.chart)?.found.location,
  }));
  for (const { found, application, isLocal, warnings } of argo) {
    if (!isLocal || !(isWanted(found) || named.includes(application))) continue;
    for (const warning of warnings)
      context.report({ type: "warning", message: `${describeRelease(found)}: ${warning}` });
    // Argo CD leaves the record of a release that it took over, which is then out of date.
    const stale = releases.findIndex((other) => describeRelease(other) === describeRelease(found));
    releases.splice(stale === -1 ? releases.length : stale, 1, {
      ...found,
      location: found.location,
      aliases: [application],
    });
  }
  return releases;
}
