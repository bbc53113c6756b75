import { mapLimited } from "../base/async/concurrency.js";
import { fingerprint } from "../codegen/fingerprint.js";
import type { Cluster } from "../kube/cluster.js";
import { CRDS, getObject, listObjects } from "../kube/resources.js";
import { capturesFor, groupOfCrd } from "../project/captures.js";
import type { Workspace } from "../project/workspace.js";

export interface GeneratedDrift {
  crd: string;
  /** The rest of a sentence that starts with the CRD's name. */
  reason: string;
}

/** The CRDs, pinned or captured, that differ in the cluster from what the generated code describes. */
export async function generatedDrift(
  { config, lock }: Workspace,
  cluster: Cluster,
  signal?: AbortSignal,
): Promise<GeneratedDrift[]> {
  if (!config.generate || !lock?.generated) return [];
  const { crds } = lock.generated;
  const compared = await mapLimited(Object.entries(crds), 8, async ([crd, generated]) => {
    const live = await getObject(cluster, { type: CRDS, name: crd }, { signal });
    const reason = live ? differences(generated, fingerprint(live)).join(", and ") : "is not in the cluster";
    return reason ? [{ crd, reason }] : [];
  });
  // An operator that registers its own CRDs may have added one since it was captured.
  const groups = capturesFor(config, lock).flatMap(({ capture }) => capture.groups);
  const listed = groups.length > 0 ? await listObjects(cluster, { type: CRDS }, { metadataOnly: true, signal }) : [];
  const added = listed
    .map(({ metadata }) => metadata.name ?? "")
    .filter((crd) => !Object.hasOwn(crds, crd) && groups.includes(groupOfCrd(crd)))
    .map((crd) => ({ crd, reason: "is in the cluster, but was not captured" }));
  return [...compared.flat(), ...added];
}

function differences(generated: Record<string, string>, live: Record<string, string>): string[] {
  return Object.keys({ ...generated, ...live }).flatMap((version) => {
    if (!Object.hasOwn(live, version)) return `does not serve ${version} in the cluster`;
    if (!Object.hasOwn(generated, version)) return `also serves ${version} in the cluster`;
    return live[version] === generated[version] ? [] : `has another schema for ${version} in the cluster`;
  });
}
