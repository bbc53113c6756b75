import { createLimiter } from "../base/async/concurrency.js";
import { cached } from "../base/collections.js";
import type { Cluster } from "../kube/cluster.js";
import { Discovery } from "../kube/discovery.js";
import { getObject } from "../kube/resources.js";
import type { KubeObject } from "../manifest/object.js";
import type { RenderedObject } from "../render/model.js";

/** Gives an item's object from the cluster, if it exists. */
export type LiveReader = (item: RenderedObject) => Promise<KubeObject | undefined>;

/** Reads each object once. `namespace` is for objects whose scope is not known yet. */
export function createLiveReader(cluster: Cluster, namespace: string, signal: AbortSignal | undefined): LiveReader {
  const discovery = new Discovery(cluster, signal);
  const limit = createLimiter(8);
  const objects = new Map<string, Promise<KubeObject | undefined>>();
  async function read({ ref }: RenderedObject): Promise<KubeObject | undefined> {
    const type = await discovery.anyVersion(ref);
    return type && getObject(cluster, { type, namespace: ref.namespace ?? namespace, name: ref.name }, { signal });
  }
  return (item) => cached(objects, item.id, () => limit(() => read(item)));
}
