import { mapLimited } from "../../base/async/concurrency.js";
import { unique } from "../../base/collections.js";
import { type HelmRecord, listHelmRecords, retireHelmRecords } from "../../install/adoption/helm-records.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import { isSelected } from "../../install/model.js";
import type { Config } from "../../project/config/config.js";
import type { StackContext } from "../../stack/api/stack.js";
import { InventoryStore } from "../../stack/storage/inventory-store.js";

/** A Helm release whose objects an operator now manages, and that Helm still has on record. */
export interface LiveHelmRelease {
  operator: string;
  namespace: string;
  release: string;
  records: HelmRecord[];
}

/**
 * @internal Of the operators that are fully applied. The inventory says which releases were adopted. `config` adds those
 * that it does not know of: adopted by the first release, or before the inventory was rebuilt.
 */
export async function findLiveHelmReleases(
  context: StackContext,
  inventory: ReadonlyInventory,
  config: Config | undefined,
): Promise<LiveHelmRelease[]> {
  const candidates = [...inventory.operators].flatMap(([operator, { digest, unfinished, adoptedFrom = [] }]) => {
    const { pattern, namespace = "default" } = config?.operators.find(({ name }) => name === operator) ?? {};
    const names = unique([...adoptedFrom, ...(pattern?.type === "helm" ? [`${namespace}/${pattern.release}`] : [])]);
    return digest && !unfinished ? names.map((name) => ({ operator, name })) : [];
  });
  const found = await mapLimited(candidates, 8, async ({ operator, name }) => {
    const [namespace = "", release = ""] = name.split("/");
    const records = await listHelmRecords(context, { namespace, release });
    return records.some(({ status }) => status !== "uninstalled" && status !== "superseded")
      ? [{ operator, namespace, release, records }]
      : [];
  });
  return found.flat();
}

/** @internal Hides the adopted releases of these operators from Helm. */
export async function retireHelmReleases(
  context: StackContext,
  config: Config,
  only: readonly string[] | undefined,
): Promise<void> {
  const { inventory } = (await InventoryStore.read(context)).record;
  const live = (await findLiveHelmReleases(context, inventory, config)).filter(({ operator }) =>
    isSelected({ only }, operator),
  );
  if (live.length === 0) context.report({ type: "note", message: "Helm has no release to retire." });
  for (const { namespace, release, records } of live) {
    const undo = await retireHelmRecords(context, records);
    context.report({
      type: "note",
      message: `Retired the Helm release ${namespace}/${release}. To put it back: ${undo}`,
    });
  }
}
