import type { Limiter } from "../../base/async/concurrency.js";
import type { ObjectState } from "../../base/events.js";
import type { Connection, DesiredObject } from "../model.js";
import type { InstallPlan, Removal } from "../plan/model.js";
import type { DataGuard } from "../policy/guard.js";
import type { ChangeRecorder } from "./change-set.js";
import type { CrdTracker } from "./crds/tracker.js";
import type { InventoryRecorder } from "./inventory-recorder.js";

/** What the parts of one run share. */
export interface Run {
  connection: Connection;
  plan: InstallPlan;
  /** `false` takes workloads and Jobs as done once they are written. */
  wait: boolean;
  /** See `RunSettings`. */
  skipApproval: ((operator: string) => string) | undefined;
  /** Runs one write, within the bound on writes in flight and only while the run has the right to write. */
  write: Limiter;
  guard: DataGuard;
  inventory: InventoryRecorder;
  changes: ChangeRecorder;
  crds: CrdTracker;
  /** Executes removals of the plan now, side by side. Each is executed once, however often it is asked for. */
  remove(removals: readonly Removal[]): Promise<void>;
}

export type Subject = Pick<DesiredObject, "operator" | "ref">;

export function reportObject(
  { connection }: Pick<Run, "connection">,
  { operator, ref }: Subject,
  state: ObjectState,
  detail?: string,
): void {
  connection.report({ type: "object", operator, object: ref, state, detail });
}

/** Reports that nothing more can be done for this object until the cluster has done something. */
export function reportBlocked(
  { connection }: Pick<Run, "connection">,
  { operator, ref }: Subject,
  detail: string,
): void {
  connection.report({ type: "object", operator, object: ref, state: "waiting", detail, isBlocked: true });
}
