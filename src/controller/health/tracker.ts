import { mapLimited } from "../../base/async/concurrency.js";
import { backoff, type Deadline, pause, startDeadline } from "../../base/async/deadline.js";
import { cached } from "../../base/collections.js";
import { describeObject, messageOf } from "../../base/errors.js";
import { silent } from "../../base/events.js";
import type { Connection } from "../../install/model.js";
import { addressOf } from "../../install/resource-types.js";
import { isApiError } from "../../kube/api-error.js";
import { Discovery } from "../../kube/discovery.js";
import { getObject } from "../../kube/resources.js";
import { groupKindOf } from "../../manifest/object.js";
import { conditionOf, isInForce, type Stack } from "../../stack/api/stack.js";
import { type HealthSubject, listHealthSubjects, whyUnhealthy } from "../../stack/health/objects.js";
import { Redactor } from "../../values/redactor.js";
import type { LeaderContext } from "../context.js";
import type { ObjectWatches, WatchListener } from "../drift/watches.js";
import { hasHealth, writeHealth } from "./condition.js";

/** Changes to one Stack's objects are gathered for this long, so that a busy object costs one read at a time. */
const GATHER_MILLISECONDS = 500;

interface Followed {
  stack: Stack;
  /** Ends when the Stack is deleted. */
  scope: Deadline;
  /** The state of the Stack that `objects` were listed for. */
  listedFor: string | undefined;
  objects: ReadonlyMap<string, HealthSubject>;
  /** Why each object is not ready. */
  problems: Map<string, string>;
  /** The objects that must be read again. */
  stale: Set<string>;
  isChecking: boolean;
}

/** The inventory changes only with one of these. */
const stateOf = (stack: Stack) =>
  [
    stack.metadata.uid,
    stack.status?.desiredRevision,
    stack.status?.currentRevision,
    conditionOf(stack, "Ready")?.reason,
  ].join();

/**
 * Keeps each Stack's `Healthy` condition true to its objects. It reads an object only when a watch says that it
 * changed.
 */
export class HealthTracker {
  readonly #followed = new Map<string, Followed>();
  readonly #leader: Omit<LeaderContext, "drift">;
  readonly #watches: ObjectWatches;

  constructor(leader: Omit<LeaderContext, "drift">, watches: ObjectWatches) {
    this.#leader = leader;
    this.#watches = watches;
  }

  update(stack: Stack): void {
    const name = stack.metadata.name ?? "";
    // Until a first rollout has ended, the other conditions say all that there is.
    if (!stack.status?.currentRevision || stack.metadata.deletionTimestamp) {
      this.forget(name);
      return;
    }
    const followed = cached(
      this.#followed,
      name,
      (): Followed => ({
        stack,
        scope: startDeadline(undefined, this.#leader.signal),
        listedFor: undefined,
        objects: new Map(),
        problems: new Map(),
        stale: new Set(),
        isChecking: false,
      }),
    );
    followed.stack = stack;
    this.#check(followed);
  }

  forget(name: string): void {
    this.#followed.get(name)?.scope.cancel();
    if (this.#followed.delete(name)) this.#updateWatches();
  }

  readonly #onChange: WatchListener = (groupKind, changed) => {
    for (const followed of this.#followed.values()) {
      const { objects, stale } = followed;
      if (changed === undefined) {
        for (const [id, { ref }] of objects) if (groupKindOf(ref) === groupKind) stale.add(id);
      } else if (objects.has(changed)) stale.add(changed);
      if (stale.size > 0) this.#check(followed);
    }
  };

  #updateWatches(): void {
    const refs = [...this.#followed.values()].flatMap(({ objects }) => [...objects.values()].map(({ ref }) => ref));
    this.#watches.watchKindsOf(this.#onChange, refs);
  }

  #check(followed: Followed): void {
    if (followed.isChecking) return;
    followed.isChecking = true;
    // It only fails once the Stack is no longer followed.
    this.#untilCurrent(followed).catch(() => {});
  }

  async #untilCurrent(followed: Followed): Promise<void> {
    const { signal } = followed.scope;
    const isDue = () => followed.listedFor !== stateOf(followed.stack) || followed.stale.size > 0;
    for (let failures = 0; isDue() || !hasHealth(followed.stack, [...followed.problems.values()]); ) {
      try {
        await this.#refresh(followed);
        failures = 0;
      } catch (error) {
        signal.throwIfAborted();
        this.#leader.log("warn", `health was not checked: ${messageOf(error)}`, {
          stack: followed.stack.metadata.name,
        });
        await pause(backoff(failures++, 1000, 60_000), signal);
      }
      await pause(GATHER_MILLISECONDS, signal);
    }
    followed.isChecking = false;
  }

  async #refresh(followed: Followed): Promise<void> {
    const { stack, scope, problems, stale } = followed;
    const context = {
      cluster: this.#leader.cluster,
      name: stack.metadata.name ?? "",
      signal: scope.signal,
      report: silent,
      redactor: new Redactor(),
    };
    if (followed.listedFor !== stateOf(stack)) {
      followed.objects = await listHealthSubjects(context, stack);
      followed.listedFor = stateOf(stack);
      problems.clear();
      for (const id of followed.objects.keys()) stale.add(id);
      this.#updateWatches();
    }
    const discovery = new Discovery(context.cluster, scope.signal);
    await mapLimited([...stale], 4, async (id) => {
      // Unmarked before the read, so that a watch event during the read marks the object again.
      stale.delete(id);
      const subject = followed.objects.get(id);
      const problem = await (subject && problemOf({ ...context, discovery }, subject, isInForce(stack)))?.catch(
        (error) => {
          stale.add(id);
          throw error;
        },
      );
      if (problem) problems.set(id, problem);
      else problems.delete(id);
    });
    if (followed.listedFor !== stateOf(followed.stack) || hasHealth(followed.stack, [...problems.values()])) return;
    this.#leader.assertMayWrite();
    const before = followed.stack;
    const written = await writeHealth(context, before, [...problems.values()]);
    if (followed.stack === before) followed.stack = written;
  }
}

/**
 * Reads the object, and says why it is not ready. Unless the revision `isInForce`, a rollout may be about to make or
 * prune it.
 */
async function problemOf(
  connection: Pick<Connection, "cluster" | "discovery" | "signal">,
  subject: HealthSubject,
  isInForce: boolean,
): Promise<string | undefined> {
  const { cluster, discovery, signal } = connection;
  const { ref } = subject;
  try {
    const type = await discovery.anyVersion(ref);
    const live = type && (await getObject(cluster, addressOf(type, ref), { signal }));
    const problem = live || isInForce ? await whyUnhealthy(connection, subject, live) : undefined;
    // A controller's own message may quote a secret, and no run is here to mask it.
    return problem && `${describeObject(ref)}: ${problem.safeWhy}`;
  } catch (error) {
    if (!isApiError(error, "webhook-unreachable", "stored-object-mismatch", "forbidden", "not-served")) throw error;
    return `${describeObject(ref)}: it cannot be read (${error.code})`;
  }
}
