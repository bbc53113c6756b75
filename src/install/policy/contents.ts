import { mapLimited } from "../../base/concurrency.js";
import { listAt, textAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { listObjects, type ResourceType } from "../../kube/resources.js";
import { groupKindOf, idOf, isCrd, type KubeObject, refOf } from "../../manifest/object.js";
import { typeDefinedBy, versionNames } from "../crds.js";
import type { Planner } from "../plan/planner.js";
import { isVolume } from "./user-data.js";

/** What would go with a CRD or a Namespace. */
export interface Contents {
  /** Their metadata. */
  objects: KubeObject[];
  /** The kinds, or whole APIs, that could not be listed. */
  uncounted: string[];
}

/** What the control plane itself keeps in a namespace. */
const INCIDENTAL =
  /^(Event|Endpoints|Lease|PodMetrics)[./]|^ServiceAccount\/.*\/default$|^ConfigMap\/.*\/kube-root-ca\.crt$/;

/** A CRD's resources, or what was put in a Namespace on purpose: not what controllers derived from something else. */
export async function contentsOf(planner: Planner, container: KubeObject): Promise<Contents> {
  const uncounted: string[] = [];
  async function list(type: ResourceType, namespace?: string): Promise<KubeObject[]> {
    try {
      return await listObjects(planner.cluster, { type, namespace }, { signal: planner.signal, metadataOnly: true });
    } catch (error) {
      if (!isApiError(error)) throw error;
      // Some kinds, such as reviews, are never stored, and cannot be listed by anyone.
      if (!namespace || (error.status !== 404 && error.status !== 405 && !/Review$|^Binding$/.test(type.kind)))
        uncounted.push(type.kind);
      return [];
    }
  }
  if (isCrd(container)) {
    const type = typeDefinedBy(container);
    return versionNames(container, "served").length > 0
      ? { objects: await list(type), uncounted }
      : { objects: [], uncounted: [type.kind] };
  }

  const groups = listAt(await planner.cluster.request({ path: "/apis", signal: planner.signal }), "groups");
  const versions = groups.flatMap((group) =>
    listAt(group, "versions").flatMap((version) => textAt(version, "groupVersion") ?? []),
  );
  const served = await mapLimited(["v1", ...versions], 8, async (version) => {
    const types = await planner.discovery.types(version).catch(tolerate());
    if (!types) uncounted.push(version);
    return types ?? [];
  });
  const types = [
    ...new Map(
      served
        .flat()
        .toReversed()
        .map((type) => [groupKindOf(type), type]),
    ).values(),
  ];
  const listed = await mapLimited(
    types.filter((type) => type.namespaced),
    8,
    (type) => list(type, container.metadata.name),
  );
  const isDeliberate = (object: KubeObject) =>
    (!object.metadata.ownerReferences?.length || isVolume(object)) && !INCIDENTAL.test(idOf(refOf(object)));
  return { objects: listed.flat().filter(isDeliberate), uncounted: uncounted.sort() };
}
