import { backoff, pause } from "../../base/deadline.js";
import { codeOf, LadingError } from "../../base/errors.js";
import { isRecord, textAt, valueAt } from "../../base/json.js";
import { isApiError } from "../../kube/api-error.js";
import { type Address, deleteObject, type ResourceType } from "../../kube/resources.js";
import { groupKindOf, isCrd, type KubeObject } from "../../manifest/object.js";
import { bodyOf } from "../body.js";
import { negotiate } from "../conflicts.js";
import { allows } from "../consents.js";
import { repairVersions } from "../managed-fields.js";
import type { Wanted } from "../model.js";
import { namesOwnWebhook } from "../order/webhooks.js";
import { addressOf } from "../plan/resolve.js";
import { hasReadiness } from "../readiness.js";
import { type Runner, tell } from "./runner.js";
import { isTimeout, untilGone } from "./wait.js";

/** A CRD gives no sign of when its new schema is in use. For this long after it changed, the old one may still answer. */
const CRD_LAG_MILLISECONDS = 5000;

export interface Write {
  item: Wanted;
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
  let obstacle: string | undefined;

  for (let attempt = 0; ; attempt++) {
    const wasSettling = isCrdSettling();
    try {
      if (attempt > 0) await pause(backoff(attempt, 20, 1000), runner.signal);
      const { result, sent } = await runner.write(() =>
        negotiate(runner, { item, address, body, adopting, force, metadataOnly }),
      );
      if (result.metadata.deletionTimestamp) await awaitDeletion(runner, item, address, result);
      // An old schema drops what it does not know without a word.
      else if (!wasSettling || holdsFields(result, { ...sent, metadata: {} })) return result;
    } catch (error) {
      if (obstacle && isTimeout(runner.signal))
        throw new LadingError("webhook-unreachable", `it could not be written in time: ${obstacle}`);
      if (isApiError(error, "webhook-unreachable")) {
        obstacle = error.summary.replace("Internal error occurred: ", "");
        tell(
          runner,
          item,
          "waiting",
          `waits for ${/(?:webhook "[^"]+"|conversion webhook)/.exec(obstacle)?.[0] ?? "a webhook"}`,
        );
        if (yieldToWebhook && namesOwnWebhook(runner.target, obstacle)) return undefined;
      } else if (isApiError(error, "stale-managed-fields") && !isRepaired) {
        isRepaired = true;
        await runner.write(() => repairVersions(runner, address));
      } else if (
        !(wasSettling && isApiError(error, "not-served", "schema-mismatch", "invalid", "stale-managed-fields"))
      ) {
        if (codeOf(error) !== "conflict") throw error;
      }
    }
  }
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
  item: Pick<Wanted, "operator" | "ref">,
  address: Address,
  live: KubeObject,
): Promise<void> {
  return untilGone(runner, address, live.metadata.uid, (why) => tell(runner, item, "waiting", why));
}

/** Deletes this very object, and no later one of its name, and waits until it is gone. */
export async function deleteAndWait(
  runner: Runner,
  item: Pick<Wanted, "operator" | "ref">,
  address: Address,
  live: KubeObject,
): Promise<void> {
  const options = { uid: textAt(live, "metadata", "uid"), signal: runner.signal };
  for (let attempt = 0; ; attempt++) {
    try {
      if (!(await runner.write(() => deleteObject(runner.cluster, address, options)))) return;
      break;
    } catch (error) {
      if (isApiError(error, "conflict")) break;
      if (!isApiError(error, "webhook-unreachable")) throw error;
      tell(runner, item, "waiting", "waits for a webhook");
      await pause(backoff(attempt, 20, 1000), runner.signal).catch((reason) =>
        Promise.reject(isTimeout(runner.signal) ? error : reason),
      );
    }
  }
  await awaitDeletion(runner, item, address, live);
}
