import { listAt, numberAt, recordAt, sameJson, textAt, valueAt } from "../../base/json.js";
import { BUILTIN_KINDS, isCustom } from "../../manifest/kinds.js";
import { groupKindOf, type KubeObject } from "../../manifest/object.js";

/** With `failed`, waiting will not help. */
export type Readiness = { state: "ready" } | ({ state: "waiting" | "failed" } & Unreadiness);

export interface Unreadiness {
  why: string;
  /** The part of `why` that cannot hold a secret, since it quotes no free text of the object. */
  safeWhy: string;
}

const READY: Readiness = { state: "ready" };
export const explained = (cause: string | Condition): Unreadiness =>
  typeof cause === "string" ? { why: cause, safeWhy: cause } : { why: cause.text, safeWhy: cause.safeText };
export const waiting = (cause: string | Condition): Readiness => ({ state: "waiting", ...explained(cause) });
const failed = (cause: string | Condition): Readiness => ({ state: "failed", ...explained(cause) });

export interface Condition {
  type: string;
  status: string;
  reason: string;
  /** The generation that it is about, if it names one. */
  observedGeneration: number | undefined;
  /** Such as `Available=False (MinimumReplicasUnavailable): Deployment does not have minimum availability.` */
  text: string;
  /** `text` without the message, and without a reason that is not one word. */
  safeText: string;
}

export function conditionsOf(object: KubeObject): Condition[] {
  return listAt(object, "status", "conditions").map((condition) => {
    const [type = "", status = "", reason = "", message] = ["type", "status", "reason", "message"].map((key) =>
      textAt(condition, key),
    );
    const head = `${type}=${status}${reason && ` (${reason})`}`;
    return {
      type,
      status,
      reason,
      observedGeneration: numberAt(condition, "observedGeneration"),
      text: message ? `${head}: ${message}` : head,
      safeText: /^\w*$/.test(reason) ? head : `${type}=${status}`,
    };
  });
}

const find = (object: KubeObject, type: string, status: string) =>
  conditionsOf(object).find((condition) => condition.type === type && condition.status === status);

/** The first of these counts in `status` that falls short of `wanted`. */
function shortfall(object: KubeObject, wanted: number, counts: Record<string, string>): Readiness | undefined {
  for (const [field, word] of Object.entries(counts)) {
    const count = numberAt(object, "status", field) ?? 0;
    if (count < wanted) return waiting(`${count} of ${wanted} pods ${word}`);
  }
  return undefined;
}

const replicasOf = (object: KubeObject) => numberAt(object, "spec", "replicas") ?? 1;

function surplus(object: KubeObject): Readiness | undefined {
  const extra = (numberAt(object, "status", "replicas") ?? 0) - replicasOf(object);
  return extra > 0 ? waiting(`${extra} old ${extra === 1 ? "pod is" : "pods are"} still running`) : undefined;
}

function deployment(object: KubeObject): Readiness {
  // A paused rollout goes on only when a person resumes it.
  if (valueAt(object, "spec", "paused") === true) return READY;
  const progressing = conditionsOf(object).find(({ type }) => type === "Progressing");
  if (progressing?.reason === "ProgressDeadlineExceeded") return failed(progressing);
  const counts = { updatedReplicas: "updated", availableReplicas: "available", readyReplicas: "ready" };
  const pending = shortfall(object, replicasOf(object), counts) ?? surplus(object);
  if (pending) return pending;
  const isRolledOut = !progressing || progressing.reason === "NewReplicaSetAvailable";
  return isRolledOut && find(object, "Available", "True") ? READY : waiting("the rollout is not complete");
}

function statefulSet(object: KubeObject): Readiness {
  if (textAt(object, "spec", "updateStrategy", "type") === "OnDelete") return READY;
  const partition = numberAt(object, "spec", "updateStrategy", "rollingUpdate", "partition") ?? 0;
  return (
    shortfall(object, replicasOf(object), { readyReplicas: "ready" }) ??
    surplus(object) ??
    shortfall(object, replicasOf(object) - partition, { updatedReplicas: "updated" }) ??
    READY
  );
}

function daemonSet(object: KubeObject): Readiness {
  const updated: Record<string, string> =
    textAt(object, "spec", "updateStrategy", "type") === "OnDelete" ? {} : { updatedNumberScheduled: "updated" };
  const counts = {
    currentNumberScheduled: "scheduled",
    ...updated,
    numberAvailable: "available",
    numberReady: "ready",
  };
  return shortfall(object, numberAt(object, "status", "desiredNumberScheduled") ?? 0, counts) ?? READY;
}

function replicaSet(object: KubeObject): Readiness {
  const counts = { availableReplicas: "available", readyReplicas: "ready" };
  return shortfall(object, replicasOf(object), counts) ?? surplus(object) ?? READY;
}

/** Unlike kstatus, a Job is ready only when it has finished: what comes after it needs its work done. */
function job(object: KubeObject): Readiness {
  const failure = find(object, "Failed", "True");
  if (failure) return failed(failure);
  const isPaused = valueAt(object, "spec", "suspend") === true || numberAt(object, "spec", "parallelism") === 0;
  return isPaused || find(object, "Complete", "True") ? READY : waiting("it has not finished");
}

function pod(object: KubeObject): Readiness {
  const phase = textAt(object, "status", "phase") ?? "Pending";
  if (phase === "Failed") return failed("the pod failed");
  return phase === "Succeeded" || find(object, "Ready", "True") ? READY : waiting(`the pod is ${phase}, and not ready`);
}

/**
 * `NamesAccepted` alone can be out of date: it is still true just after an update to a name that is taken, and it stays
 * false for good once the names are the accepted ones again.
 */
function crd(object: KubeObject): Readiness {
  const hasItsNames = sameJson(recordAt(object, "spec", "names"), recordAt(object, "status", "acceptedNames"));
  const clash = !hasItsNames && find(object, "NamesAccepted", "False");
  if (clash) return failed(clash);
  if (!find(object, "Established", "True"))
    return waiting(find(object, "Established", "False") ?? "not established yet");
  return hasItsNames ? READY : waiting("its new names are not accepted yet");
}

const RULES: Record<string, (object: KubeObject) => Readiness> = {
  "Deployment.apps": deployment,
  "StatefulSet.apps": statefulSet,
  "DaemonSet.apps": daemonSet,
  "ReplicaSet.apps": replicaSet,
  "Job.batch": job,
  Pod: pod,
  PersistentVolumeClaim: (object) =>
    textAt(object, "status", "phase") === "Bound" ? READY : waiting("the claim is not bound"),
  "CustomResourceDefinition.apiextensions.k8s.io": crd,
};

/** Whether an object of this kind can exist and yet not be ready. */
export function hasReadiness(object: Pick<KubeObject, "apiVersion" | "kind">): boolean {
  return Object.hasOwn(RULES, groupKindOf(object)) || isCustom(object);
}

/** The generations that the status is about: `status.observedGeneration`, and that of the conditions that count. */
function observedGenerationsOf(object: KubeObject): number[] {
  const written = valueAt(object, "status", "observedGeneration");
  // Argo Rollouts writes the number as text.
  const whole = /^-?\d{1,9}$/.test(`${written}`) ? [Number(written)] : object.apiVersion === "apps/v1" ? [0] : [];
  if (BUILTIN_KINDS.has(groupKindOf(object))) return whole;
  const conditions = conditionsOf(object);
  const ready = conditions.filter(({ type }) => type === "Ready");
  // Without a Ready condition, as in Gateway API, any condition shows that the controller has seen the change.
  const stated = (ready.length > 0 ? ready : conditions).flatMap(({ observedGeneration }) => observedGeneration || []);
  return stated.length > 0 ? [...whole, Math.max(...stated)] : whole;
}

/** A controller leaves a suspended resource alone, so its status never catches up. Each project has its own switch. */
function isSuspended(resource: KubeObject): boolean {
  const { annotations } = resource.metadata;
  return (
    ["suspend", "paused"].some((field) => valueAt(resource, "spec", field) === true) ||
    annotations?.["crossplane.io/paused"] === "true" ||
    annotations?.["cluster.x-k8s.io/paused"] !== undefined
  );
}

/**
 * Why the object's status cannot be judged yet. Until its controller has seen this generation, it is about an earlier
 * one.
 */
export function whyUnsettled(object: KubeObject): Readiness | undefined {
  if (object.metadata.deletionTimestamp) return waiting("it is being deleted");
  const isBehind = observedGenerationsOf(object).some((observed) => observed < (object.metadata.generation ?? 0));
  return isBehind && (RULES[groupKindOf(object)] || !isSuspended(object))
    ? waiting("its controller has not seen the change yet")
    : undefined;
}

/** An object's readiness by kstatus' rules. */
export function readinessOf(object: KubeObject): Readiness {
  if (!hasReadiness(object) && !object.metadata.deletionTimestamp) return READY;
  const unsettled = whyUnsettled(object);
  if (unsettled) return unsettled;
  const rule = RULES[groupKindOf(object)];
  if (!rule && isSuspended(object)) return READY;
  const stalled = find(object, "Stalled", "True");
  if (stalled && (stalled.observedGeneration ?? Infinity) >= (object.metadata.generation ?? 0)) return failed(stalled);
  if (rule) return rule(object);
  const unready =
    find(object, "Reconciling", "True") ?? find(object, "Ready", "False") ?? find(object, "Ready", "Unknown");
  return unready ? waiting(unready) : READY;
}

/** A hook that is a Pod is done when it has ended, not when it is ready. Of the others, only a Job is waited for. */
export function hookReadiness(object: KubeObject): Readiness {
  if (object.kind === "Job") return readinessOf(object);
  const { phase } = recordAt(object, "status");
  return phase === "Succeeded" || phase === "Failed" ? pod(object) : waiting("it has not finished");
}

export function removesItself(object: KubeObject): boolean {
  return object.kind === "Job" && numberAt(object, "spec", "ttlSecondsAfterFinished") !== undefined;
}

/** The readiness of an object that vanished while it was waited for. */
export function readinessWhenGone(object: KubeObject): Readiness {
  return removesItself(object) ? READY : failed("it was deleted");
}

export function apiServiceReadiness(object: KubeObject): Readiness {
  return find(object, "Available", "True") ? READY : waiting(find(object, "Available", "False") ?? "not available yet");
}
