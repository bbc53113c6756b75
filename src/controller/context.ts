import type { StackContext } from "../stack/api/stack.js";
import type { DriftTracker } from "./drift/tracker.js";
import type { Announce } from "./observability/events.js";
import type { Log } from "./observability/log.js";
import type { Metrics } from "./observability/metrics.js";
import type { ArtifactVerifier } from "./verification.js";

/** What all Stacks share for as long as this replica leads. */
export interface LeaderContext extends Pick<StackContext, "cluster" | "signal"> {
  /** This replica's name in Leases. */
  identity: string;
  /** For one attempt at one Stack, in milliseconds. */
  timeout: number;
  drift: DriftTracker;
  log: Log;
  metrics: Metrics;
  /** Set if only signed artifacts may be installed. */
  verifier: ArtifactVerifier | undefined;
  /** Throws once the leader's Lease is lost, or the Stack's in a pass that holds it. */
  assertMayWrite(): void;
}

/** For one pass over one Stack. */
export interface ReconcileContext extends LeaderContext, StackContext {
  announce: Announce;
  /** Asks for another pass, which plans the whole Stack if it has secrets. */
  checkAgain(): void;
}
