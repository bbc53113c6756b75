import type { ObjectRef } from "../../base/errors.js";
import type { Connection } from "../../install/model.js";
import { awaitsFirstConsumer } from "../../install/readiness/claims.js";
import { isWaitedFor, readinessCheckFor } from "../../install/readiness/custom.js";
import { explained, type Readiness, type Unreadiness } from "../../install/readiness/rules.js";
import { isCrd, type KubeObject } from "../../manifest/object.js";
import { desiredRevision, type Stack, type StackContext } from "../api/stack.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import { InventoryStore } from "../storage/inventory-store.js";
import { loadIndex } from "../storage/revision/load.js";

/** An object that can stop being ready. */
export interface HealthSubject {
  ref: ObjectRef;
  check(live: KubeObject): Readiness;
}

/** The Stack's objects that count for its health, by id. A CRD that was established stays so. */
export async function listHealthSubjects(context: StackContext, stack: Stack): Promise<Map<string, HealthSubject>> {
  const revision = desiredRevision(stack);
  const [store, entries] = await Promise.all([
    InventoryStore.read(context),
    revision && loadIndex(context, revision).catch(ifContentMissing),
  ]);
  const rules = { operators: (entries ?? []).map(({ name, readiness }) => ({ name, settings: { readiness } })) };
  const subjects = new Map<string, HealthSubject>();
  for (const [id, entry] of store.record.inventory.entries) {
    if (entry.hook || entry.kept || isCrd(entry.ref) || !isWaitedFor(rules, entry)) continue;
    subjects.set(id, { ref: entry.ref, check: await readinessCheckFor(rules, entry) });
  }
  return subjects;
}

/** Why the object, as it was just read, is not ready. */
export async function whyUnhealthy(
  connection: Pick<Connection, "cluster" | "signal">,
  { ref, check }: HealthSubject,
  live: KubeObject | undefined,
): Promise<Unreadiness | undefined> {
  // A Job may remove itself once it has finished.
  if (!live) return ref.kind === "Job" ? undefined : explained("it does not exist");
  const readiness = check(live);
  return readiness.state === "ready" || (await awaitsFirstConsumer(connection, [], live)) ? undefined : readiness;
}
