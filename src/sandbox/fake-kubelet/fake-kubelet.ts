import { cached } from "../../base/collections.js";
import { createLimiter } from "../../base/concurrency.js";
import { backoff, type Deadline, pause, startDeadline } from "../../base/deadline.js";
import { listAt, sameJson, textAt, valueAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import type { Cluster } from "../../kube/cluster.js";
import { builtinType, createObject, deleteObject, PODS, patchObject, type ResourceType } from "../../kube/resources.js";
import { watchObjects } from "../../kube/watch.js";
import { type KubeObject, refOf } from "../../manifest/object.js";
import { podStatus } from "./pod-status.js";
import { ruleFor, type WorkloadRule } from "./rules.js";

const CLAIMS = builtinType("v1", "PersistentVolumeClaim");
const manager = "lading-sandbox";

interface TrackedPod {
  pod: KubeObject;
  firstSeen: number;
  rule?: WorkloadRule;
  /** Cancels the report that is on its way. */
  report?: Deadline;
}

/** Plays the kubelet and the volume provisioner, so that the real controllers see their workloads come up. */
export class FakeKubelet {
  readonly #cluster: Cluster;
  readonly #pods = new Map<string | undefined, TrackedPod>();
  readonly #limit = createLimiter(8);
  #rules: readonly WorkloadRule[];

  constructor(cluster: Cluster, rules: readonly WorkloadRule[]) {
    this.#cluster = cluster;
    this.#rules = rules;
  }

  /** DaemonSets need a node to have a pod. Pods are not bound to it, so that deleting one takes no grace period. */
  async registerNode(): Promise<void> {
    const name = "sandbox";
    const labels = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
    const node = { metadata: { name, labels }, status: { conditions: [{ type: "Ready", status: "True" }] } };
    await createObject(this.#cluster, { type: builtinType("v1", "Node") }, node, { manager });
  }

  /** Ends only by failing. */
  async run(): Promise<void> {
    await Promise.all([this.#followPods(), this.#followClaims()]);
  }

  /** Pods that exist are judged again, unless they have finished. */
  setRules(rules: readonly WorkloadRule[]): void {
    this.#rules = rules;
    for (const tracked of this.#pods.values()) this.#judge(tracked);
  }

  async #followPods(): Promise<void> {
    for await (const event of watchObjects(this.#cluster, { type: PODS })) {
      if (event.type === "SYNCED") continue;
      const pod = event.object;
      const tracked = cached(this.#pods, pod.metadata.uid, (): TrackedPod => ({ pod, firstSeen: Date.now() }));
      tracked.pod = pod;
      if (event.type === "DELETED") {
        tracked.report?.cancel();
        this.#pods.delete(pod.metadata.uid);
      } else if (!pod.metadata.deletionTimestamp) this.#judge(tracked);
      // A pod that names its own node waits for that node's kubelet to confirm that it is gone.
      else if (valueAt(pod, "metadata", "deletionGracePeriodSeconds")) {
        const options = { uid: pod.metadata.uid, gracePeriod: 0 };
        void this.#persist(() => deleteObject(this.#cluster, addressOf(PODS, pod), options));
      }
    }
  }

  #judge(tracked: TrackedPod): void {
    const { pod, firstSeen } = tracked;
    const rule = ruleFor(pod, this.#rules);
    const hasFinished = ["Succeeded", "Failed"].includes(textAt(pod, "status", "phase") ?? "");
    const isGated = listAt(pod, "spec", "schedulingGates").length > 0;
    if (hasFinished || isGated || sameJson(rule, tracked.rule)) return;
    tracked.rule = rule;
    tracked.report?.cancel();
    tracked.report = startDeadline(undefined);
    const { signal } = tracked.report;
    const wait = Math.min(Math.max(firstSeen + (rule.delay ?? 0) - Date.now(), 0), 2 ** 31 - 1);
    pause(wait, signal)
      .then(() => this.#persist(() => this.#reportPod(pod, rule), signal))
      .catch(() => {});
  }

  async #reportPod(pod: KubeObject, rule: WorkloadRule): Promise<void> {
    const { status, warning } = podStatus(pod, rule);
    if (warning) {
      const { name, namespace, uid } = pod.metadata;
      const event = {
        ...warning,
        metadata: { generateName: `${name}.` },
        type: "Warning",
        involvedObject: { ...refOf(pod), uid },
        source: { component: manager },
        count: 1,
        lastTimestamp: new Date().toISOString(),
      };
      const events = { type: builtinType("v1", "Event"), namespace };
      await createObject(this.#cluster, events, event, { manager }).catch(tolerate());
    }
    await this.#writeStatus(PODS, pod, status);
  }

  async #followClaims(): Promise<void> {
    for await (const event of watchObjects(this.#cluster, { type: CLAIMS })) {
      if (event.type !== "ADDED") continue;
      const claim = event.object;
      const accessModes = valueAt(claim, "spec", "accessModes");
      const capacity = valueAt(claim, "spec", "resources", "requests");
      void this.#persist(() => this.#writeStatus(CLAIMS, claim, { phase: "Bound", accessModes, capacity }));
    }
  }

  /** The uid keeps a late write from reaching a successor of the same name. */
  #writeStatus(type: ResourceType, object: KubeObject, status: unknown): Promise<unknown> {
    const address = { ...addressOf(type, object), subresource: "status" };
    const patch = { metadata: { uid: object.metadata.uid }, status };
    return patchObject(this.#cluster, address, patch, { manager, metadataOnly: true });
  }

  /** Tries a write until it is done or pointless, since a test may have taken the server or a webhook down. */
  async #persist(write: () => Promise<unknown>, signal?: AbortSignal): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        await this.#limit(async () => signal?.aborted || write());
        return;
      } catch (error) {
        if (isApiError(error, "not-found", "namespace-missing", "conflict", "invalid")) return;
      }
      await pause(backoff(attempt), signal);
    }
  }
}

function addressOf(type: ResourceType, object: KubeObject) {
  const { namespace, name } = refOf(object);
  return { type, namespace, name };
}
