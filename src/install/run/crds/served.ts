import { poll, retry } from "../../../base/async/retry.js";
import { LadingError, type ObjectRef } from "../../../base/errors.js";
import { isApiError, tolerate } from "../../../kube/api-error.js";
import { Discovery } from "../../../kube/discovery.js";
import { getObject, type ResourceType } from "../../../kube/resources.js";
import { groupKindOf } from "../../../manifest/object.js";
import { isLongRunningWorkload } from "../../../manifest/workloads.js";
import { crdsOf, isUnmanaged, typeDefinedBy, versionNames } from "../../crds.js";
import type { DesiredObject } from "../../model.js";
import { isTimeout } from "../../readiness/wait.js";
import { addressOf } from "../../resource-types.js";
import type { Run } from "../context.js";
import { reportBlocked } from "../context.js";

/** Discovery cannot be watched, so it is polled until one of the run's own pods has registered the kind. */
export async function untilServed(run: Run, item: DesiredObject): Promise<ResourceType> {
  const { cluster, signal } = run.connection;
  const { desired } = run.plan.request;
  const mayRegister = ({ ref }: DesiredObject) =>
    isLongRunningWorkload(ref) || ref.kind === "APIService" || ref.kind === "Job";
  const mayCome = crdsOf(desired).has(groupKindOf(item.ref)) || (run.wait && desired.items.some(mayRegister));
  const refusal = new LadingError(
    "not-served",
    `the cluster does not serve ${item.ref.kind} at ${item.ref.apiVersion}`,
    {
      hint: "Check the spelling, or add the operator that defines it and name it in `needs`.",
    },
  );
  async function find(): Promise<ResourceType | undefined> {
    const type = await new Discovery(cluster, signal).exact(item.ref).catch(tolerate("unavailable"));
    if (type) run.crds.noteChange(groupKindOf(item.ref));
    else if (mayCome) reportBlocked(run, item, "waits for its kind to be served");
    else throw refusal;
    return type;
  }
  return poll(find, { signal, firstDelay: 50, longestDelay: 1000 }).catch((error) => {
    throw isTimeout(signal) ? refusal : error;
  });
}

/**
 * The type to reach an object by, if this run has changed its CRD. Discovery may then still list a version that the
 * server has withdrawn, and the 404 for that version would pass for the object being gone.
 */
export async function typeAfterCrdChange(run: Run, ref: ObjectRef): Promise<ResourceType | undefined> {
  const { cluster, signal } = run.connection;
  const { desired } = run.plan.request;
  const crd = crdsOf(desired).get(groupKindOf(ref));
  if (!crd || !run.crds.hasChanged(groupKindOf(ref))) return undefined;
  if (isUnmanaged(desired, crd.ref) || versionNames(crd.object, "served").length === 0) return undefined;
  const type = typeDefinedBy(crd.object);
  const isRecent = () => run.crds.mayHaveOldSchema(groupKindOf(ref));
  if (!isRecent()) return type;
  // The version may be a new one, which the server does not serve yet. Any other refusal is left to the caller's request.
  const read = () => getObject(cluster, addressOf(type, ref), { signal, metadataOnly: true });
  const when = (error: unknown) => isApiError(error, "not-served") && isRecent();
  try {
    await retry(read, { when, signal, firstDelay: 20, longestDelay: 500 });
  } catch (error) {
    if (!isApiError(error)) throw error;
    if (error.code === "not-served") return undefined;
  }
  return type;
}
