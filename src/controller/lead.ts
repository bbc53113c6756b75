import { createLimiter } from "../base/async/concurrency.js";
import { withDeadline } from "../base/async/deadline.js";
import { cached } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { watchObjects } from "../kube/watch.js";
import { STACKS, type Stack } from "../stack/api/stack.js";
import type { LeaderContext } from "./context.js";
import { watchRecords } from "./drift/records-watch.js";
import { DriftTracker } from "./drift/tracker.js";
import { ObjectWatches } from "./drift/watches.js";
import { HealthTracker } from "./health/tracker.js";
import { Worker } from "./worker.js";

const MAX_CONCURRENT_PASSES = 8;

/**
 * Reconciles every Stack until the signal aborts, and then waits for the passes in flight to end. `onContact` is called
 * whenever the watch of the Stacks is known to be current.
 */
export async function lead(context: Omit<LeaderContext, "drift">, onContact: () => void): Promise<void> {
  const { cluster, signal, log, metrics } = context;
  const workers = new Map<string, Worker>();
  const limiter = createLimiter(MAX_CONCURRENT_PASSES);
  const watches = new ObjectWatches(cluster, signal, log);
  const health = new HealthTracker(context, watches);
  const leader: LeaderContext = {
    ...context,
    drift: new DriftTracker(watches, (name) => workers.get(name)?.checkDrift()),
  };
  async function stopWorker(name: string, reason: unknown): Promise<void> {
    const worker = workers.get(name);
    await worker?.stop(reason);
    // A new Stack of the same name may have come meanwhile.
    if (metrics.stacks.has(name)) return;
    workers.delete(name);
    leader.drift.forget(name);
    metrics.drifted.remove(name);
    metrics.repairs.remove(name);
  }
  async function watchStacks(signal: AbortSignal): Promise<void> {
    for await (const event of watchObjects(cluster, { type: STACKS }, { signal, onContact })) {
      if (event.type === "SYNCED") continue;
      const stack = event.object as Stack;
      const name = stack.metadata.name ?? "";
      if (event.type === "DELETED") {
        metrics.stacks.delete(name);
        health.forget(name);
        void stopWorker(name, new LadingError("superseded", "the Stack was deleted"));
      } else {
        metrics.stacks.set(name, stack);
        health.update(stack);
        cached(workers, name, () => new Worker(leader, name, limiter)).update(stack);
      }
    }
  }

  try {
    await withDeadline(undefined, signal, (scope) =>
      Promise.race([watchStacks(scope), watchRecords(cluster, scope, (name) => workers.get(name)?.checkRecords())]),
    );
  } finally {
    for (const name of metrics.stacks.keys()) health.forget(name);
    metrics.stacks.clear();
    await Promise.all([...workers.keys()].map((name) => stopWorker(name, signal.reason)));
  }
}
