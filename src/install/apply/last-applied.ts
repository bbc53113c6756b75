import { sha256 } from "../../base/digest.js";
import type { ResourceType } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { selects } from "../../manifest/selector.js";
import type { Connection, DesiredObject, DesiredState, InstallRequest } from "../model.js";
import { operatorNamed } from "../model.js";
import { isManaged } from "../ownership.js";
import { bodyOf } from "./body.js";
import type { Takeover } from "./takeover.js";
import { installersFor, restorersOf } from "./takeover.js";

/** The paths in the operator's `ignoreFields` that are meant for this object. */
export function ignoredFieldsOf(desired: DesiredState, item: DesiredObject): string[] {
  const rules = operatorNamed(desired, item.operator)?.settings.ignoreFields ?? [];
  return rules.flatMap(({ fields, ...selector }) => (selects(selector, item.object) ? fields : []));
}

/** What the inventory compares to tell that the same thing is desired as was last written. */
export function appliedDigest(desired: DesiredState, item: DesiredObject): string {
  const ignored = ignoredFieldsOf(desired, item);
  return (ignored.length > 0 ? sha256(`${item.digest} ${ignored}`) : item.digest).slice(0, 32);
}

export function isAsLastApplied({ desired, inventory }: InstallRequest, item: DesiredObject): boolean {
  return inventory.entries.get(item.id)?.applied === appliedDigest(desired, item);
}

/** The manifest as we last applied it. A run that was cut short may have applied the present one without a record. */
export async function lastApplied(
  { desired, inventory, history }: InstallRequest,
  item: DesiredObject,
): Promise<KubeObject | undefined> {
  const entry = inventory.entries.get(item.id);
  if (!entry) return undefined;
  if (!entry.from || entry.applied === appliedDigest(desired, item)) return item.object;
  const isSame = ({ id, ref, unresolved }: DesiredObject) =>
    id === item.id || (unresolved && ref.kind === item.ref.kind && ref.name === item.ref.name);
  // Where that content is lost, the present manifest is the best guide to which fields were ours.
  const earlier = await history.objectsOf(entry.from);
  if (earlier.length === 0) return item.object;
  const forms = earlier.filter(isSame);
  return (forms.find(({ digest }) => entry.applied && digest.startsWith(entry.applied)) ?? forms.at(0))?.object;
}

/** Whose fields must become ours before `item` is applied to `live`, if anyone's. */
export async function takeoverFor(
  connection: Connection,
  request: InstallRequest,
  { item, type, live }: { item: DesiredObject; type: ResourceType; live: KubeObject },
  isAdopted: boolean,
): Promise<Takeover | undefined> {
  if (isAdopted) return { from: "installers", managers: installersFor(live, item.object) };
  if (isManaged(live, connection.owner)) return undefined;
  const object = (await lastApplied(request, item)) ?? item.object;
  const previous = await bodyOf(connection, request.desired, object, type);
  return { from: "restorer", managers: restorersOf(live), previous, ignored: ignoredFieldsOf(request.desired, item) };
}
