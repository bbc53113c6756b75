import { recordAt, textAt } from "../../base/json.js";
import type { Cluster } from "../../kube/cluster.js";
import { applyObject, deleteObject, getObject, SECRETS } from "../../kube/resources.js";
import { SYSTEM_NAMESPACE } from "../api/stack.js";

// Between the making of values and the end of the run, they wait in one Secret. A run that is killed after it wrote a
// certificate would otherwise lose the CA, and the next one could not finish.

export interface StackRun {
  cluster: Cluster;
  /** The Stack's name. */
  stack: string;
  signal?: AbortSignal | undefined;
}

const addressOf = (stack: string) => ({ type: SECRETS, namespace: SYSTEM_NAMESPACE, name: `${stack}.volatile` });

/** The values that an unfinished run had for an operator. */
export async function readPending(
  { cluster, stack, signal }: StackRun,
  operator: string,
): Promise<Map<string, string>> {
  const stored = textAt(await getObject(cluster, addressOf(stack), { signal }), "data", operator) ?? "";
  try {
    const values = Object.entries(recordAt(JSON.parse(Buffer.from(stored, "base64").toString())));
    return new Map(values.map(([name, value]) => [name, String(value)]));
  } catch {
    return new Map();
  }
}

export async function writePending(
  { cluster, stack, signal }: StackRun,
  operator: string,
  values: ReadonlyMap<string, string>,
): Promise<void> {
  const address = addressOf(stack);
  const data = { [operator]: Buffer.from(JSON.stringify(Object.fromEntries(values))).toString("base64") };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: address.name },
    type: "lading.dev/volatile",
    data,
  };
  // A manager for each operator, so that one's write leaves the keys of the others.
  await applyObject(cluster, address, secret, { manager: `lading-volatile/${operator}`, force: true, signal });
}

/** Call it after a run that finished, when every value is in the objects that use it. */
export async function forgetVolatile({ cluster, stack, signal }: StackRun): Promise<void> {
  // Reading first keeps a Stack at rest from writing.
  const address = addressOf(stack);
  if (await getObject(cluster, address, { signal, metadataOnly: true }))
    await deleteObject(cluster, address, { signal });
}
