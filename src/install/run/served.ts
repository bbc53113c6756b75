import { cached } from "../../base/collections.js";
import { backoff, pause } from "../../base/deadline.js";
import { LadingError } from "../../base/errors.js";
import { tolerate } from "../../kube/api-error.js";
import { Discovery } from "../../kube/discovery.js";
import type { ResourceType } from "../../kube/resources.js";
import { groupKindOf, type KubeObject } from "../../manifest/object.js";
import { crdsOf, typeDefinedBy } from "../crds.js";
import type { DesiredObject } from "../model.js";
import { isTimeout } from "../readiness/wait.js";
import { isServer } from "../workloads.js";
import { type Runner, reportObject } from "./runner.js";

/** The server establishes CRDs one after another. This long without one, and it is not merely busy. */
const BACKLOG_MILLISECONDS = 3000;

/**
 * Whether a new CRD is established, as told by discovery, which lists a kind only then. To watch it instead makes the
 * server encode its whole schema at each change, and so slows the very work that is waited for. It gives up, and leaves
 * the CRD to a watch, as soon as no backlog explains the wait.
 */
export async function isEstablishedInTurn(runner: Runner, crd: KubeObject): Promise<boolean> {
  const { apiVersion, kind, plural } = typeDefinedBy(crd);
  const start = performance.now();
  for (let wait = 0; ; wait = Math.min(wait + 50, 250)) {
    const listed = await nextListing(runner, apiVersion, wait);
    if (listed?.some((type) => type.kind === kind && type.plural === plural)) return true;
    if (performance.now() - Math.max(start, ...runner.crdChanges.values()) > BACKLOG_MILLISECONDS) return false;
  }
}

/** All who ask before it is sent share one question. It queues behind the writes, by when the answer is mostly yes. */
function nextListing(runner: Runner, apiVersion: string, wait: number): Promise<ResourceType[] | undefined> {
  const { cluster, signal, listings } = runner;
  return cached(listings, apiVersion, async () => {
    await pause(wait, signal);
    return runner.write(() => {
      listings.delete(apiVersion);
      return new Discovery(cluster, signal).types(apiVersion).catch(tolerate());
    });
  });
}

/** Discovery cannot be watched, so it is asked again until one of the run's own pods has registered the kind. */
export async function untilServed(runner: Runner, item: DesiredObject): Promise<ResourceType> {
  const { cluster, signal, target } = runner;
  const mayCome =
    crdsOf(target).has(groupKindOf(item.ref)) ||
    target.items.some(({ ref }) => isServer(ref) || ref.kind === "APIService" || ref.kind === "Job");
  const refusal = new LadingError(
    "not-served",
    `the cluster does not serve ${item.ref.kind} at ${item.ref.apiVersion}`,
    {
      hint: "Check the spelling, or add the operator that defines it and name it in `needs`.",
    },
  );
  try {
    for (let attempt = 0; ; attempt++) {
      const type = await new Discovery(cluster, signal).exact(item.ref).catch(tolerate("unavailable"));
      if (type) {
        runner.crdChanges.set(groupKindOf(item.ref), performance.now());
        return type;
      }
      if (!mayCome) throw refusal;
      reportObject(runner, item, "waiting", "waits for its kind to be served");
      await pause(backoff(attempt, 50, 1000), signal);
    }
  } catch (error) {
    throw isTimeout(signal) ? refusal : error;
  }
}
