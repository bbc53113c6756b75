import { backoff, type Deadline, pause, startDeadline, withDeadline } from "../../base/deadline.js";
import { codeOf, LadingError } from "../../base/errors.js";
import { numberAt, textAt } from "../../base/json.js";
import { isTimeout, statesOf } from "../../install/readiness/wait.js";
import { isApiError } from "../../kube/api-error.js";
import { type Address, builtinType, createObject, getObject, pathOf, replaceObject } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { type StackContext, SYSTEM_NAMESPACE } from "../api/stack.js";
import { isDeadProcess, PROCESS_ANNOTATION, processMark } from "./identity.js";

export const LEASES = builtinType("coordination.k8s.io/v1", "Lease");

const DURATION_SECONDS = 15;
const RENEW_MILLISECONDS = 2000;
/** A holder that cannot renew stops well before anyone else may start. */
const TRUST_MILLISECONDS = 10_000;
/** Clocks differ, so a Lease that looks expired must also be seen to miss a renewal. */
const CONFIRM_MILLISECONDS = 3000;
/** How often a waiter looks whether a holder on the same machine still runs. */
const PROCESS_CHECK_MILLISECONDS = 200;

type Subject = Pick<StackContext, "cluster" | "name" | "signal">;

const holderOf = (lease: KubeObject | undefined) => textAt(lease, "spec", "holderIdentity") || undefined;

const addressOf = (name: string): Address => ({ type: LEASES, namespace: SYSTEM_NAMESPACE, name });

/** A Lease's times have six digits after the point. */
const now = () => new Date().toISOString().replace("Z", "000Z");

/** The right to write a Stack's objects. It expires unless it is renewed, so nobody ever has to unlock it. */
export class Lease {
  /** Aborts if the Lease is lost. It does not follow the signal that the Lease was asked for under. */
  readonly lost: AbortSignal;
  readonly #cluster: StackContext["cluster"];
  readonly #address: Address;
  readonly #identity: string;
  readonly #holding: Deadline = startDeadline(undefined);
  #object: KubeObject;
  #renewedAt = performance.now();

  private constructor(cluster: StackContext["cluster"], address: Address, object: KubeObject) {
    this.#cluster = cluster;
    this.#address = address;
    this.#object = object;
    this.#identity = holderOf(object) ?? "";
    this.lost = this.#holding.signal;
    this.#keepRenewing().catch((error) => this.#lose(`it could not be renewed: ${error.message}`));
    this.#keepWatching().catch(() => {});
  }

  /** Takes the Lease of this name, waiting for as long as someone else renews it. `onWait` is told who that is. */
  static async acquire(context: Subject, identity: string, onWait: (holder: string) => void): Promise<Lease> {
    const { cluster, name, signal } = context;
    const address = addressOf(name);
    for (;;) {
      let found = await getObject(cluster, address, { signal });
      if (patienceFor(found, identity) > 0) {
        onWait(holderOf(found) ?? "");
        found = await untilFree(context, { identity, known: found });
      }
      const spec = {
        holderIdentity: identity,
        leaseDurationSeconds: DURATION_SECONDS,
        acquireTime: now(),
        renewTime: now(),
      };
      const metadata = {
        name,
        resourceVersion: found?.metadata.resourceVersion,
        annotations: { [PROCESS_ANNOTATION]: processMark() },
      };
      const body = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata, spec };
      try {
        return new Lease(
          cluster,
          address,
          await (found ? replaceObject : createObject)(cluster, address, body, { manager: "lading", signal }),
        );
      } catch (error) {
        if (!isApiError(error, "conflict", "already-exists", "not-found")) throw error;
      }
    }
  }

  /** Throws unless the Lease is still ours. It also holds after the process was suspended, when no timer has run. */
  guard(): void {
    if (performance.now() - this.#renewedAt > TRUST_MILLISECONDS) this.#lose("it was not renewed in time");
    this.lost.throwIfAborted();
  }

  /** Gives the Lease up. If that fails, it expires. */
  async release(): Promise<void> {
    if (this.lost.aborted) return;
    this.#holding.cancel();
    const remove = async (signal: AbortSignal) => {
      const live = await getObject(this.#cluster, this.#address, { signal });
      if (holderOf(live) !== this.#identity) return;
      const body = { preconditions: { resourceVersion: live?.metadata.resourceVersion } };
      await this.#cluster.request({ method: "DELETE", path: pathOf(this.#address), body, signal });
    };
    // A renewal that was already on its way can make the first try miss.
    await withDeadline(1000, undefined, (signal) => remove(signal).catch(() => remove(signal))).catch(() => {});
  }

  #lose(why: string): void {
    const hint = "Nothing more was written. Run it again once the other run has ended.";
    this.#holding.cancel(
      new LadingError("lease-lost", `this run lost the Lease ${SYSTEM_NAMESPACE}/${this.#address.name}: ${why}`, {
        hint,
      }),
    );
  }

  #notice(live: KubeObject | undefined): void {
    if (holderOf(live) !== this.#identity)
      this.#lose(holderOf(live) ? `${holderOf(live)} has it now` : "it was deleted");
  }

  async #keepRenewing(): Promise<void> {
    for (let failures = 0; ; ) {
      await pause(failures > 0 ? backoff(failures) : RENEW_MILLISECONDS, this.lost);
      this.guard();
      const startedAt = performance.now();
      try {
        await withDeadline(TRUST_MILLISECONDS - (startedAt - this.#renewedAt), this.lost, async (signal) => {
          if (failures > 0) {
            const live = await getObject(this.#cluster, this.#address, { signal });
            this.#notice(live);
            this.#object = live ?? this.#object;
          }
          const body = { ...this.#object, spec: { ...(this.#object.spec as object), renewTime: now() } };
          this.#object = await replaceObject(this.#cluster, this.#address, body, { manager: "lading", signal });
        });
        [this.#renewedAt, failures] = [startedAt, 0];
      } catch (error) {
        // A webhook that is down stops every taker as it stops us, and we have just read that the Lease is still ours.
        if (failures > 0 && isApiError(error, "webhook-unreachable")) this.#renewedAt = startedAt;
        failures++;
      }
    }
  }

  async #keepWatching(): Promise<void> {
    for await (const live of statesOf({ cluster: this.#cluster, signal: this.lost }, this.#address)) this.#notice(live);
  }
}

/** Runs `work` until it ends or the Lease is lost, and then gives the Lease up. */
export async function underLease<Context extends Subject, T>(
  outer: Context,
  lease: Lease,
  work: (context: Context) => Promise<T>,
): Promise<T> {
  // Not AbortSignal.any, which would leave a trace on a controller's lifelong signal for every pass.
  const scope = startDeadline(undefined, outer.signal);
  lease.lost.addEventListener("abort", () => scope.cancel(lease.lost.reason));
  try {
    lease.guard();
    return await work({ ...outer, signal: scope.signal });
  } finally {
    scope.cancel();
    await lease.release();
  }
}

function isAbandoned(lease: KubeObject | undefined): boolean {
  const holder = holderOf(lease);
  return !holder || isDeadProcess(lease?.metadata.annotations?.[PROCESS_ANNOTATION], holder);
}

const durationOf = (lease: KubeObject | undefined) =>
  (numberAt(lease, "spec", "leaseDurationSeconds") ?? DURATION_SECONDS) * 1000;

/** By this machine's clock. */
const timeLeft = (lease: KubeObject | undefined) =>
  Date.parse(textAt(lease, "spec", "renewTime") ?? "") + durationOf(lease) - Date.now() || 0;

/** How long this state of a Lease must last before it may be taken. */
function patienceFor(lease: KubeObject | undefined, identity: string | undefined): number {
  if (isAbandoned(lease) || holderOf(lease) === identity) return 0;
  return Math.min(durationOf(lease), Math.max(timeLeft(lease), CONFIRM_MILLISECONDS));
}

/** Whether someone seems to hold the Lease. It trusts the clocks, so it must not decide who may write. */
export async function seemsHeld({ cluster, name, signal }: Subject): Promise<boolean> {
  const lease = await getObject(cluster, addressOf(name), { signal });
  return !isAbandoned(lease) && timeLeft(lease) > 0;
}

/** Watches the Lease until someone takes or renews it. */
export async function untilRenewed(context: Subject): Promise<void> {
  let isFirst = true;
  for await (const lease of statesOf(context, addressOf(context.name))) {
    if (!isFirst && holderOf(lease)) return;
    isFirst = false;
  }
}

interface Waiter {
  identity?: string;
  known?: KubeObject | undefined;
  /** For how many milliseconds longer it must stay free. */
  grace?: number;
}

/** Watches the Lease until nobody holds it or its holder has stopped renewing, and gives it as it then is. */
export async function untilFree(
  context: Subject,
  { identity, known, grace = 0 }: Waiter,
): Promise<KubeObject | undefined> {
  const waiting = startDeadline(undefined, context.signal);
  let lease = known;
  let expiry: NodeJS.Timeout | undefined;
  let isEnding = false;
  function endAfter(patience: number): void {
    clearTimeout(expiry);
    isEnding = patience === 0;
    expiry = setTimeout(() => waiting.cancel(), patience + grace);
  }
  const check = setInterval(() => expiry && !isEnding && isAbandoned(lease) && endAfter(0), PROCESS_CHECK_MILLISECONDS);
  try {
    for await (lease of statesOf({ cluster: context.cluster, signal: waiting.signal }, addressOf(context.name)))
      endAfter(patienceFor(lease, identity));
  } catch (error) {
    if (isTimeout(context.signal)) {
      throw new LadingError("lease-held", `${holderOf(lease)} still holds the Lease of the Stack ${context.name}`, {
        hint: "Let that run end, and run this again. If it has died, its Lease expires by itself.",
      });
    }
    if (context.signal.aborted || codeOf(error) !== "cancelled") throw error;
  } finally {
    clearTimeout(expiry);
    clearInterval(check);
    waiting.cancel();
  }
  return lease;
}
