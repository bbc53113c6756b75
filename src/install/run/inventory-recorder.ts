import { unique } from "../../base/collections.js";
import type { ObjectRef } from "../../base/errors.js";
import type { KubeObject } from "../../manifest/object.js";
import { idOf, isCrd } from "../../manifest/object.js";
import { helmReleaseOf } from "../adoption/helm-leftovers.js";
import { appliedDigest } from "../apply/last-applied.js";
import type { Inventory, InventoryEntry, ReadonlyInventory } from "../inventory.js";
import {
  copyInventory,
  type Fingerprint,
  fingerprintOf,
  hooksKeyOf,
  isApplied,
  REMOVED,
  recordOf,
} from "../inventory.js";
import type { DesiredObject, DesiredOperator, InstallRequest } from "../model.js";
import { isSelected, operatorNamed } from "../model.js";
import type { HookRun, InstallPlan } from "../plan/model.js";
import { isStarted } from "../plan/model.js";
import { removesItself } from "../readiness/rules.js";

/** Keeps a copy of the plan's inventory up to date while the plan runs. */
export class InventoryRecorder {
  readonly current: Inventory;
  readonly #request: InstallRequest;
  readonly #save: (inventory: ReadonlyInventory) => Promise<void>;

  constructor(request: InstallRequest, save: (inventory: ReadonlyInventory) => Promise<void>) {
    this.current = copyInventory(request.inventory);
    this.#request = request;
    this.#save = save;
  }

  save(): Promise<void> {
    return this.#save(copyInventory(this.current));
  }

  /** Whatever may be created is in the inventory before it is, so that no later run can lose sight of it. */
  recordIntent({ steps, hooks, skippedHooks, forgotten }: InstallPlan): void {
    const { entries, operators } = this.current;
    const { desired } = this.#request;
    for (const id of forgotten) entries.delete(id);
    const owned = steps.filter(({ kind }) => kind !== "shared" && kind !== "unmanaged").map(({ item }) => item);
    // A hook may have the name of an ordinary object, whose entry then counts.
    const ordinary = new Set(desired.items.flatMap(({ id, hook }) => (hook ? [] : id)));
    const hookItems = hooks.flatMap(({ items }) => items).filter(({ id }) => !ordinary.has(id));
    for (const { ref, operator, unresolved, hook, hasGenerated } of [...owned, ...hookItems]) {
      const placed = unresolved ? { namespace: operatorNamed(desired, operator)?.settings.namespace, ...ref } : ref;
      const known = entries.get(idOf(placed));
      const volatile = hasGenerated && !hook ? true : known?.volatile;
      entries.set(idOf(placed), { ...known, ref: placed, operator, kept: undefined, hook: hook && true, volatile });
    }
    for (const operator of desired.operators.filter(({ name }) => isSelected(this.#request, name))) {
      const record = recordOf(this.current, operator, desired.operators);
      for (const [name, former] of operators) if (former === record) operators.delete(name);
      const unfinished = isApplied(record, operator) ? undefined : true;
      const adopted = steps.flatMap(
        ({ item, change, live }) =>
          (item.operator === operator.name && change.action === "adopt" && live && helmReleaseOf(live)) || [],
      );
      operators.set(operator.name, {
        ...record,
        ...(adopted.length > 0 && { adoptedFrom: unique([...(record?.adoptedFrom ?? []), ...adopted]) }),
        needs: operator.needs,
        // Once other content has been started on, going back to the first is an upgrade too.
        form: operator.form ?? (record?.form && "upgrade"),
        secrets: record?.secrets ?? (operator.secrets && { salt: operator.secrets.salt }),
        unfinished,
        attempted: unfinished && operator.version,
        hooksUnconfirmed: undefined,
      });
    }
    for (const run of hooks) if (run.lastRun) this.recordHooksUnconfirmed(run, isStarted(run) ? "started" : "failed");
    // Recorded now, so that they stay skipped if this run fails and a plain one finishes it.
    for (const run of skippedHooks.filter(({ operator }) => !operatorNamed(desired, operator)?.isPostponed))
      this.recordHooksDone(run);
  }

  /** The object was written, or found to be as desired. */
  recordObject(item: DesiredObject, live: KubeObject | undefined, unapplied: readonly string[] = []): void {
    const { desired } = this.#request;
    const entry = this.current.entries.get(item.id);
    this.current.entries.set(item.id, {
      ref: item.ref,
      operator: item.operator,
      from: operatorNamed(desired, item.operator)?.digest,
      applied: appliedDigest(desired, item),
      seen: live ? seenOf(item, live) : entry?.seen,
      unapplied: unapplied.length > 0 ? unapplied : undefined,
      settled: entry?.settled,
      volatile: item.hasGenerated ?? entry?.volatile,
    });
  }

  /** A plan takes a `settled` CRD as established, and a `settled` Job that is gone as finished. This one may be neither. */
  recordUnready({ id, ref, object }: DesiredObject): void {
    const entry = this.current.entries.get(id);
    if (entry && (isCrd(ref) || removesItself(object))) this.current.entries.set(id, { ...entry, settled: undefined });
  }

  recordKept(entry: InventoryEntry, reason: string): void {
    this.current.entries.set(idOf(entry.ref), {
      ...entry,
      kept: reason,
      from: undefined,
      applied: undefined,
      unapplied: undefined,
    });
  }

  forget(ref: ObjectRef): void {
    this.current.entries.delete(idOf(ref));
  }

  recordHooksDone({ operator, phase }: HookRun): void {
    const desired = operatorNamed(this.#request.desired, operator);
    const digest = desired ? hooksKeyOf(desired) : REMOVED;
    const record = this.current.operators.get(operator) ?? { needs: [] };
    const phases = record.hooksDone?.digest === digest ? record.hooksDone.phases : [];
    this.current.operators.set(operator, { ...record, hooksDone: { digest, phases: unique([...phases, phase]) } });
  }

  /** Without a `state`, the hooks were seen to succeed. */
  recordHooksUnconfirmed({ operator, phase }: HookRun, state: "started" | "failed" | undefined): void {
    const digest = operatorNamed(this.#request.desired, operator)?.digest;
    const record = this.current.operators.get(operator);
    if (!digest || !record) return;
    const { [phase]: _, ...others } = record.hooksUnconfirmed?.phases ?? {};
    const phases = state ? { ...others, [phase]: state } : others;
    const hooksUnconfirmed = Object.keys(phases).length > 0 ? { digest, phases } : undefined;
    this.current.operators.set(operator, { ...record, hooksUnconfirmed });
  }

  recordOperatorDone({ name, digest, version, needs, form, secrets }: DesiredOperator): void {
    const { hooksUnconfirmed, adoptedFrom } = this.current.operators.get(name) ?? {};
    this.current.operators.set(name, { digest, version, needs, form, secrets, hooksUnconfirmed, adoptedFrom });
  }

  recordSuccess({ steps }: InstallPlan): void {
    const { entries, operators } = this.current;
    for (const { item } of steps) {
      const entry = entries.get(item.id);
      if (entry) entries.set(item.id, { ...entry, settled: true });
    }
    for (const name of operators.keys()) {
      if (isSelected(this.#request, name) && !operatorNamed(this.#request.desired, name)) operators.delete(name);
    }
    // What a delete hook leaves behind has no operator any more, and is left as Helm leaves it.
    for (const [id, entry] of entries)
      if (entry.hook && !entry.kept && !operators.has(entry.operator)) entries.delete(id);
  }
}

/** A fingerprint's `shape` is an unsalted hash of the metadata, so it is left out where that holds a secret. */
function seenOf({ sensitivePaths }: DesiredObject, live: KubeObject): Fingerprint {
  const { uid, resourceVersion } = live.metadata;
  return sensitivePaths?.some(([field]) => field === "metadata") ? { uid, resourceVersion } : fingerprintOf(live);
}
