import { recordAt, textAt } from "../../base/json.js";
import { applyObject, getObject, patchObject } from "../../kube/resources.js";
import type { GeneratedValues } from "../../values/provider.js";
import type { StackContext } from "../api/stack.js";
import { RECORDS_MANAGER } from "../api/stack.js";
import { secretAddress } from "./content/chunks.js";
import { deleteOwnRecord } from "./delete-record.js";

// Generated values are kept in one Secret until the run that made them has finished. A run that is killed after it
// wrote a certificate would otherwise lose the CA, and the next one could not finish.

const addressOf = (stack: string) => secretAddress(`${stack}.volatile`);

/** The values that an unfinished run had for an operator. */
export async function readPendingValues(
  { cluster, name, signal }: StackContext,
  operator: string,
): Promise<GeneratedValues> {
  const stored = textAt(await getObject(cluster, addressOf(name), { signal }), "data", operator) ?? "";
  try {
    const values = Object.entries(recordAt(JSON.parse(Buffer.from(stored, "base64").toString())));
    return new Map(values.map(([key, value]) => [key, String(value)]));
  } catch {
    return new Map();
  }
}

/** The caller holds the Lease. */
export async function writePendingValues(
  { cluster, name, signal }: StackContext,
  pending: ReadonlyMap<string, GeneratedValues>,
): Promise<void> {
  const address = addressOf(name);
  for (const [operator, values] of pending) {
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
}

/**
 * Forgets the values of every operator but the `unfinished` ones: they are in the objects that use them, or unwanted.
 */
export async function forgetPendingValues(
  { cluster, name, signal }: StackContext,
  unfinished: readonly string[] = [],
): Promise<void> {
  const address = addressOf(name);
  // Reading first keeps a Stack at rest from writing.
  const secret = await getObject(cluster, address, { signal });
  const operators = Object.keys(recordAt(secret, "data"));
  const done = operators.filter((operator) => !unfinished.includes(operator));
  if (secret && done.length === operators.length) await deleteOwnRecord(cluster, address, { signal });
  else if (done.length > 0) {
    const data = Object.fromEntries(done.map((operator) => [operator, null]));
    await patchObject(cluster, address, { data }, { manager: RECORDS_MANAGER, metadataOnly: true, signal });
  }
}
