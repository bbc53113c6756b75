import { cached } from "../base/collections.js";
import { createLimiter } from "../base/concurrency.js";
import { LadingError } from "../base/errors.js";
import { watchObjects } from "../kube/watch.js";
import { STACKS, type Stack } from "../stack/api/stack.js";
import type { LeaderContext } from "./context.js";
import { DriftTracker } from "./drift/tracker.js";
import { Worker } from "./worker.js";

/** How many Stacks are started on at once. */
const WIDTH = 8;

/** Keeps every Stack true until the signal aborts, and then lets each pass end. */
export async function lead(office: Omit<LeaderContext, "drift">): Promise<void> {
  const { cluster, signal, log, metrics } = office;
  const workers = new Map<string, Worker>();
  const inTurn = createLimiter(WIDTH);
  const term: LeaderContext = {
    ...office,
    drift: new DriftTracker(cluster, signal, log, (name) => workers.get(name)?.checkDrift()),
  };
  async function dismiss(name: string, reason: unknown): Promise<void> {
    const worker = workers.get(name);
    await worker?.stop(reason);
    // A new Stack of the same name may have come meanwhile.
    if (metrics.stacks.has(name)) return;
    workers.delete(name);
    term.drift.forget(name);
    metrics.drifted.remove(name);
    metrics.repairs.remove(name);
  }
  try {
    for await (const event of watchObjects(cluster, { type: STACKS }, { signal })) {
      if (event.type === "SYNCED") continue;
      const stack = event.object as Stack;
      const name = stack.metadata.name ?? "";
      if (event.type === "DELETED") {
        metrics.stacks.delete(name);
        void dismiss(name, new LadingError("superseded", "the Stack was deleted"));
      } else {
        metrics.stacks.set(name, stack);
        cached(workers, name, () => new Worker(term, name, inTurn)).see(stack);
      }
    }
  } finally {
    metrics.stacks.clear();
    await Promise.all([...workers.keys()].map((name) => dismiss(name, signal.reason)));
  }
}
