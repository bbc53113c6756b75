import { DEFAULT_TIMEOUT, withDeadline } from "../base/async/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { listAt, numberAt, textAt } from "../base/json.js";
import type { Cluster } from "../kube/cluster.js";
import type { Address } from "../kube/resources.js";
import { selectName, watchObjects } from "../kube/watch.js";
import type { KubeObject } from "../manifest/object.js";
import type { WaitOptions } from "./types.js";

export async function waitForObject(
  cluster: Cluster,
  address: Address,
  until: string | ((object: KubeObject) => boolean),
  options?: WaitOptions,
): Promise<KubeObject> {
  const passes = typeof until === "string" ? (object: KubeObject) => hasCondition(object, until) : until;
  const goal = typeof until === "string" ? `the condition ${until}` : "it to pass the test";
  return (await watchUntil(
    cluster,
    address,
    goal,
    (object) => object !== undefined && passes(object),
    options,
  )) as KubeObject;
}

export async function waitForDeletion(cluster: Cluster, address: Address, options?: WaitOptions): Promise<void> {
  await watchUntil(cluster, address, "its deletion", (object) => object === undefined, options);
}

/** A condition that was set for an older generation says nothing about this one. */
function hasCondition(object: KubeObject, type: string): boolean {
  const condition = listAt(object, "status", "conditions").find((entry) => textAt(entry, "type") === type);
  const observed = numberAt(condition, "observedGeneration") ?? numberAt(object, "status", "observedGeneration");
  return textAt(condition, "status") === "True" && (observed ?? Infinity) >= (object.metadata.generation ?? 0);
}

async function watchUntil(
  cluster: Cluster,
  address: Address,
  goal: string,
  isReached: (object: KubeObject | undefined) => boolean,
  { timeout = DEFAULT_TIMEOUT, signal: parent }: WaitOptions = {},
): Promise<KubeObject | undefined> {
  const { type, namespace, name } = address;
  const fieldSelector = selectName(name);
  let last: KubeObject | undefined;
  try {
    await withDeadline(timeout, parent, async (signal) => {
      for await (const event of watchObjects(cluster, address, { fieldSelector, signal })) {
        if (event.type !== "SYNCED") last = event.type === "DELETED" ? undefined : event.object;
        if (isReached(last)) return;
      }
    });
    return last;
  } catch (cause) {
    if (parent?.aborted || codeOf(cause) !== "timeout") throw cause;
    throw new LadingError("timeout", `${messageOf(cause)} waiting for ${goal}`, {
      object: { apiVersion: type.apiVersion, kind: type.kind, namespace, name },
      details: last ? describeState(last) : ["it was not found"],
    });
  }
}

function describeState(object: KubeObject): string[] {
  const conditions = listAt(object, "status", "conditions").map((condition) =>
    ["type", "status", "reason", "message"].flatMap((key) => textAt(condition, key) || []).join(": "),
  );
  const { deletionTimestamp, finalizers = [] } = object.metadata;
  return deletionTimestamp ? [...conditions, `it is held by the finalizers ${finalizers.join(", ")}`] : conditions;
}
