import { listAt, textAt } from "../../base/json.js";
import type { KubeObject } from "../../manifest/object.js";
import type { WorkloadRule } from "./rules.js";

interface Fate {
  phase: "Pending" | "Running" | "Succeeded" | "Failed";
  /** What each container's status says, besides its name and image. */
  container: Record<string, unknown> & { ready: boolean };
  /** The event that a kubelet would record. */
  warning?: { reason: string; message: string };
}

function fateOf(pod: KubeObject, { outcome = "ready", reason, message }: WorkloadRule, now: string): Fate {
  const finishes = textAt(pod, "spec", "restartPolicy") !== "Always";
  const ended = (exitCode: number, why: string) => ({
    terminated: { exitCode, reason: why, message, startedAt: now, finishedAt: now },
  });
  if (outcome === "waiting") {
    const image = textAt(pod, "spec", "containers", 0, "image");
    const usual = reason && reason !== "ImagePullBackOff" ? reason : `Back-off pulling image "${image}"`;
    const waiting = { reason: reason ?? "ImagePullBackOff", message: message ?? usual };
    const warning = { reason: "Failed", message: waiting.message };
    return { phase: "Pending", container: { ready: false, state: { waiting } }, warning };
  }
  if (outcome === "failed") {
    const failure = ended(1, reason ?? "Error");
    if (finishes) return { phase: "Failed", container: { ready: false, state: failure } };
    const waiting = { reason: "CrashLoopBackOff", message: "Back-off restarting failed container" };
    const container = { ready: false, state: { waiting }, lastState: failure, restartCount: 5 };
    return { phase: "Running", container, warning: { reason: "BackOff", message: waiting.message } };
  }
  const running = { started: true, state: { running: { startedAt: now } } };
  if (outcome === "unready") {
    const warning = { reason: reason ?? "Unhealthy", message: message ?? "Readiness probe failed" };
    return { phase: "Running", container: { ...running, ready: false }, warning };
  }
  return finishes
    ? { phase: "Succeeded", container: { ready: false, state: ended(0, "Completed") } }
    : { phase: "Running", container: { ...running, ready: true } };
}

/** The status that a kubelet would report for the pod, if its containers behaved as the rule says. */
export function podStatus(pod: KubeObject, rule: WorkloadRule): { status: unknown; warning: Fate["warning"] } {
  const now = new Date().toISOString();
  const { phase, container, warning } = fateOf(pod, rule, now);
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? "True" : "False",
    reason: holds ? undefined : phase === "Succeeded" ? "PodCompleted" : "ContainersNotReady",
    lastTransitionTime: now,
  });
  const status = {
    phase,
    startTime: textAt(pod, "status", "startTime") ?? now,
    conditions: [
      condition("PodScheduled", true),
      condition("Initialized", true),
      condition("ContainersReady", container.ready),
      condition("Ready", container.ready),
    ],
    containerStatuses: listAt(pod, "spec", "containers").map((spec) => ({
      name: textAt(spec, "name"),
      image: textAt(spec, "image"),
      imageID: "",
      restartCount: 0,
      ...container,
    })),
  };
  return { status, warning };
}
