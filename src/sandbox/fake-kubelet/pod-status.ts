import { listAt, textAt } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import type { Blocker } from "./requirements.js";
import type { WorkloadRule } from "./rules.js";

/** A merge patch for a pod's status, and the warning event that a kubelet would record with it. */
export interface PodReport {
  status: unknown;
  warning: { reason: string; message: string } | undefined;
}

/** A container's status, without its name and image. */
type ContainerStatus = Record<string, unknown> & { ready: boolean };

interface Outcome {
  phase: "Pending" | "Running" | "Succeeded" | "Failed";
  container: ContainerStatus;
  warning?: PodReport["warning"];
}

const waiting = (reason: string, message?: string): ContainerStatus => ({
  ready: false,
  state: { waiting: { reason, message } },
});

const running = (now: string, ready: boolean): ContainerStatus => ({
  ready,
  started: true,
  state: { running: { startedAt: now } },
});

const terminated = (now: string, exitCode: number, reason: string, message?: string) => ({
  terminated: { exitCode, reason, message, startedAt: now, finishedAt: now },
});

function outcomeOf(pod: KubeObject, { outcome = "ready", reason, message }: WorkloadRule, now: string): Outcome {
  const finishes = textAt(pod, "spec", "restartPolicy") !== "Always";
  if (outcome === "waiting") {
    const image = textAt(pod, "spec", "containers", 0, "image");
    const text = message ?? (reason && reason !== "ImagePullBackOff" ? reason : `Back-off pulling image "${image}"`);
    const container = waiting(reason ?? "ImagePullBackOff", text);
    return { phase: "Pending", container, warning: { reason: "Failed", message: text } };
  }
  if (outcome === "failed") {
    const failure = terminated(now, 1, reason ?? "Error", message);
    if (finishes) return { phase: "Failed", container: { ready: false, state: failure } };
    const text = "Back-off restarting failed container";
    const container = { ...waiting("CrashLoopBackOff", text), lastState: failure, restartCount: 5 };
    return { phase: "Running", container, warning: { reason: "BackOff", message: text } };
  }
  if (outcome === "unready") {
    const warning = { reason: reason ?? "Unhealthy", message: message ?? "Readiness probe failed" };
    return { phase: "Running", container: running(now, false), warning };
  }
  return finishes
    ? { phase: "Succeeded", container: { ready: false, state: terminated(now, 0, "Completed", message) } }
    : { phase: "Running", container: running(now, true) };
}

/** What a kubelet would report for the pod if its containers behaved as the rule says. */
export function reportOutcome(pod: KubeObject, rule: WorkloadRule): PodReport {
  const now = new Date().toISOString();
  const { phase, container, warning } = outcomeOf(pod, rule, now);
  const notReady = phase === "Succeeded" ? "PodCompleted" : "ContainersNotReady";
  const status = {
    phase,
    startTime: textAt(pod, "status", "startTime") ?? now,
    conditions: conditions(now, undefined, container.ready ? undefined : notReady),
    // Init containers are reported only while they hold the pod back.
    initContainerStatuses: null,
    containerStatuses: containerStatuses(pod, "containers", () => container),
  };
  return { status, warning };
}

/** What the scheduler or a kubelet would report for a pod that cannot start. */
export function reportBlocker(pod: KubeObject, blocker: Blocker): PodReport {
  const now = new Date().toISOString();
  if (blocker.stage === "scheduling") {
    const { message } = blocker;
    const unscheduled = { ...condition(now, "PodScheduled", "Unschedulable"), message };
    return {
      status: { phase: "Pending", conditions: [unscheduled] },
      warning: { reason: "FailedScheduling", message },
    };
  }
  const messages = new Map(blocker.stage === "environment" ? Object.entries(blocker.messages) : []);
  const initNames = listAt(pod, "spec", "initContainers").map((spec) => textAt(spec, "name") ?? "");
  const isInitialized =
    blocker.stage === "mounting" ? initNames.length === 0 : !initNames.some((name) => messages.has(name));
  function statusOf(name: string): ContainerStatus {
    if (messages.has(name)) return waiting("CreateContainerConfigError", messages.get(name));
    if (!isInitialized) return waiting("PodInitializing");
    return blocker.stage === "mounting" ? waiting("ContainerCreating") : running(now, true);
  }
  const status = {
    phase: "Pending",
    startTime: textAt(pod, "status", "startTime") ?? now,
    conditions: conditions(now, isInitialized ? undefined : "ContainersNotInitialized", "ContainersNotReady"),
    initContainerStatuses: isInitialized ? null : containerStatuses(pod, "initContainers", statusOf),
    containerStatuses: containerStatuses(pod, "containers", statusOf),
  };
  const warning =
    blocker.stage === "environment"
      ? { reason: "Failed", message: `Error: ${[...messages.values()][0]}` }
      : { reason: "FailedMount", message: blocker.message };
  return { status, warning };
}

/** A condition is true unless there is a reason for it not to be. */
function condition(now: string, type: string, reason?: string) {
  return { type, status: reason ? "False" : "True", reason, lastTransitionTime: now };
}

function conditions(now: string, notInitialized: string | undefined, notReady: string | undefined) {
  return [
    condition(now, "PodScheduled"),
    condition(now, "Initialized", notInitialized),
    condition(now, "ContainersReady", notReady),
    condition(now, "Ready", notReady),
  ];
}

function containerStatuses(pod: KubeObject, list: string, statusOf: (name: string) => ContainerStatus) {
  return listAt(pod, "spec", list).map((spec) => {
    const name = textAt(spec, "name") ?? "";
    return { name, image: textAt(spec, "image"), imageID: "", restartCount: 0, ...statusOf(name) };
  });
}
