import type { StackContext } from "../stack/api/stack.js";
import type { DriftTracker } from "./drift/tracker.js";
import type { Announce } from "./observability/events.js";
import type { Log } from "./observability/log.js";
import type { Metrics } from "./observability/metrics.js";

/** What all Stacks share for as long as this replica leads. */
export interface LeaderContext extends Pick<StackContext, "cluster" | "signal"> {
  /** This replica's name in Leases. */
  identity: string;
  /** For one attempt at one Stack, in milliseconds. */
  timeout: number;
  drift: DriftTracker;
  log: Log;
  metrics: Metrics;
  /** Throws once the lead, or in a pass that writes the Stack's Lease, is lost. */
  guard(): void;
}

/** One look at one Stack, and whatever that calls for. */
export interface ReconcileContext extends LeaderContext, StackContext {
  announce: Announce;
}
