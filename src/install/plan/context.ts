import { type AccessCheck, createAccessCheck } from "../../kube/self-review.js";
import { createSchemaStore, withLazySchemas } from "../../manifest/lazy-schemas.js";
import { isCrd, type KubeObject } from "../../manifest/object.js";
import { isUnmanaged } from "../crds.js";
import type { InventoryEntry } from "../inventory.js";
import type { Connection, InstallRequest } from "../model.js";
import { isSelected } from "../model.js";
import type { Assessment, Fate } from "../policy/assess.js";
import { assessDeletion } from "../policy/assess.js";
import { allows } from "../policy/consents.js";
import { OwnerGraphCache } from "../policy/owner-graph.js";

/** What every part of planning works with. */
export interface PlanContext {
  connection: Connection;
  request: InstallRequest;
  may: AccessCheck;
  /** For a live object that the plan holds until the run ends. Parsed, the schemas of CRDs would be most of its memory. */
  withLazyCrdSchemas(live: KubeObject): KubeObject;
  /** What deleting this object would destroy. */
  assess(live: KubeObject): Promise<Assessment>;
}

export function createPlanContext(connection: Connection, request: InstallRequest): PlanContext {
  const { desired, inventory, isReadOnly } = request;
  const graphs = new OwnerGraphCache(connection);
  const items = new Map(desired.items.map((item) => [item.id, item]));
  function fateOf(id: string): Fate {
    const [item, entry] = [items.get(id), inventory.entries.get(id)];
    if (item && !item.hook) return "desired";
    if (!entry) return "foreign";
    return item || mayBePruned(request, entry) ? "deleted" : "kept";
  }
  const assess = async (live: KubeObject) =>
    assessDeletion({ connection, inventory, fateOf, isReadOnly }, live, await graphs.get(live.metadata.namespace, 0));
  const schemas = createSchemaStore();
  const withLazyCrdSchemas = (live: KubeObject) => (live.spec && isCrd(live) ? withLazySchemas(live, schemas) : live);
  return { connection, request, may: createAccessCheck(connection), withLazyCrdSchemas, assess };
}

/**
 * Whether this run may delete an entry that is no longer desired, provided that it holds no data. An entry that an
 * earlier run kept needs consent.
 */
export function mayBePruned(request: InstallRequest, { operator, ref, kept }: InventoryEntry): boolean {
  return (
    isSelected(request, operator) &&
    !allows(request.consents, "orphan", operator) &&
    !isUnmanaged(request.desired, ref) &&
    (kept === undefined || allows(request.consents, "deleteData", operator))
  );
}
