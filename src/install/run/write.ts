import { backoff, pause } from "../../base/deadline.js";
import { isRecord, type Path, textAt, valueAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import { type Address, deleteObject, getObject, type ResourceType, replaceObject } from "../../kube/resources.js";
import { groupKindOf, isCrd, type KubeObject } from "../../manifest/object.js";
import { bodyOf } from "../apply/body.js";
import { applyResolvingConflicts } from "../apply/conflicts.js";
import { foldManagers, repairVersions } from "../apply/managed-fields.js";
import type { DesiredObject } from "../model.js";
import { withParts } from "../plan/object/immutable.js";
import { allows } from "../policy/consents.js";
import { hasReadiness } from "../readiness/rules.js";
import { untilGone } from "../readiness/wait.js";
import { addressOf } from "../resource-types.js";
import { type Runner, reportObject } from "./runner.js";
import { pastWebhooks } from "./webhooks.js";

/** A CRD gives no sign of when its new schema is in use. For this long after it changed, the old one may still answer. */
export const CRD_LAG_MILLISECONDS = 5000;

export interface Write {
  item: DesiredObject;
  type: ResourceType;
  adopting?: boolean;
  /** Gives up, with `undefined`, if one of the target's own webhooks is down. */
  yieldToWebhook?: boolean;
}

/** Applies one object, meeting each passing refusal in its own way, and gives the object as it was stored. */
export async function writeObject(
  runner: Runner,
  { item, type, adopting = false, yieldToWebhook }: Write,
): Promise<KubeObject | undefined> {
  const address = addressOf(type, item.ref);
  const body = await bodyOf(runner, item, type);
  const force = allows(runner.consents, "forceConflicts", item.operator);
  const metadataOnly = isCrd(item.ref) || !hasReadiness(item.ref);
  const isCrdSettling = () =>
    performance.now() - (runner.crdChanges.get(groupKindOf(item.ref)) ?? -Infinity) < CRD_LAG_MILLISECONDS;
  let isRepaired = false;

  async function write(): Promise<KubeObject> {
    for (let attempt = 0; ; attempt++) {
      const wasSettling = isCrdSettling();
      try {
        const { result, sent } = await runner.write(() =>
          applyResolvingConflicts(runner, { item, address, body, adopting, force, metadataOnly }),
        );
        if (result.metadata.deletionTimestamp) await awaitDeletion(runner, item, address, result);
        // An old schema drops what it does not know without a word.
        else if (!wasSettling || holdsFields(result, { ...sent, metadata: {} })) return result;
      } catch (error) {
        const mayBeOldSchema =
          wasSettling && isApiError(error, "not-served", "schema-mismatch", "invalid", "stale-managed-fields");
        if (isApiError(error, "stale-managed-fields") && !isRepaired) {
          await runner.write(() => repairVersions(runner, address));
          isRepaired = true;
        } else if (!mayBeOldSchema && !isApiError(error, "conflict")) throw error;
      }
      await pause(backoff(attempt, 20, 1000), runner.signal);
    }
  }
  return despiteWebhooks(runner, item, write, yieldToWebhook);
}

/** Does `work` once the webhooks in its way answer. One that this run would remove in the end is removed now. */
export function despiteWebhooks<T>(
  runner: Runner,
  item: Pick<DesiredObject, "operator" | "ref">,
  work: () => Promise<T>,
  yieldToOwn = false,
): Promise<T | undefined> {
  return pastWebhooks(runner.signal, work, async (webhook) => {
    reportObject(runner, item, "waiting", `waits for ${webhook ? `webhook "${webhook}"` : "conversion webhook"}`);
    await runner.removeWebhook(webhook);
    return yieldToOwn && runner.isOwnWebhook(webhook);
  });
}

/** Puts our version of some parts in the place of the live ones, where merging the two would not be valid. */
export async function overwriteParts(
  runner: Runner,
  item: DesiredObject,
  type: ResourceType,
  paths: readonly Path[],
): Promise<void> {
  const { cluster, owner, signal } = runner;
  const address = addressOf(type, item.ref);
  const body = await bodyOf(runner, item, type);
  for (let isDone = false; !isDone; ) {
    const live = await getObject(cluster, address, { signal });
    if (!live) return;
    const put = () =>
      replaceObject(cluster, address, withParts(live, body, paths), { manager: owner.manager, signal }).catch(
        tolerate("conflict"),
      );
    isDone = (await despiteWebhooks(runner, item, () => runner.write(put))) !== undefined;
  }
  await runner.write(() => foldManagers(runner, address, body, false));
}

function holdsFields(stored: unknown, sent: unknown): boolean {
  const isEmpty = (value: unknown) => value === null || (typeof value === "object" && Object.keys(value).length === 0);
  if (Array.isArray(sent))
    return sent.every((item) => Array.isArray(stored) && stored.some((other) => holdsFields(other, item)));
  if (!isRecord(sent)) return stored !== undefined;
  return Object.entries(sent).every(([key, value]) => isEmpty(value) || holdsFields(valueAt(stored, key), value));
}

export function awaitDeletion(
  runner: Runner,
  item: Pick<DesiredObject, "operator" | "ref">,
  address: Address,
  live: KubeObject,
): Promise<void> {
  return untilGone(runner, address, live.metadata.uid, (why) => reportObject(runner, item, "waiting", why));
}

/** Deletes this very object, and no later one of its name, and waits until it is gone. */
export async function deleteAndWait(
  runner: Runner,
  item: Pick<DesiredObject, "operator" | "ref">,
  address: Address,
  live: KubeObject,
): Promise<void> {
  const options = { uid: textAt(live, "metadata", "uid"), signal: runner.signal };
  // A conflict says that the name is another object's by now.
  const remove = () => deleteObject(runner.cluster, address, options).catch(tolerate("conflict"));
  if (await despiteWebhooks(runner, item, () => runner.write(remove))) await awaitDeletion(runner, item, address, live);
}
