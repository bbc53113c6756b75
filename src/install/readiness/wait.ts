import { startDeadline } from "../../base/async/deadline.js";
import { LadingError } from "../../base/errors.js";
import { isApiError } from "../../kube/api-error.js";
import type { Cluster } from "../../kube/cluster.js";
import { type Address, getObject } from "../../kube/resources.js";
import { selectName, watchObjects } from "../../kube/watch.js";
import type { KubeObject } from "../../manifest/object.js";
import { diagnose, followPods, type Reader } from "./diagnose.js";
import { type Readiness, waiting } from "./rules.js";

/** The object's state now and after each change: `undefined` while it does not exist. */
export async function* statesOf(
  { cluster, signal }: { cluster: Cluster; signal?: AbortSignal | undefined },
  address: Address,
): AsyncGenerator<KubeObject | undefined> {
  let exists = false;
  for await (const event of watchObjects(cluster, address, {
    fieldSelector: selectName(address.name),
    signal,
  })) {
    if (event.type !== "SYNCED") exists = event.type !== "DELETED";
    if (event.type === "ADDED" || event.type === "MODIFIED") yield event.object;
    else if (!exists) yield undefined;
  }
}

export interface Wait {
  address: Address;
  /** The object as it was last seen, unless only its metadata was read. */
  known?: KubeObject | undefined;
  readiness(object: KubeObject | undefined): Readiness;
  onWaiting(why: string): void;
}

/** Watches until the object is ready. If it cannot be or the run ends, the error says why it was not. */
export async function untilReady(
  connection: Reader,
  { address, known, readiness, onWaiting }: Wait,
): Promise<KubeObject | undefined> {
  let last = known;
  let current: Readiness = known ? readiness(known) : waiting("it has not been read yet");
  let podProblem: string | undefined;
  let permanentProblem: string | undefined;
  const reportWait = () => current.state === "waiting" && onWaiting(podProblem ?? current.why);
  if (current.state === "waiting") {
    if (known) reportWait();
    const { signal, cancel } = startDeadline(undefined, connection.signal);
    const scope = { cluster: connection.cluster, signal };
    try {
      if (known) {
        followPods(scope, known, (problem) => {
          podProblem = problem?.text;
          permanentProblem ??= problem?.isPermanent ? problem.text : undefined;
          if (permanentProblem) cancel();
          else reportWait();
        });
      }
      for await (const object of statesOf(scope, address)) {
        last = object;
        current = readiness(object);
        if (current.state !== "waiting") break;
        reportWait();
      }
    } catch (error) {
      if (!permanentProblem && !isTimeout(connection.signal)) throw error;
    } finally {
      cancel();
    }
  }
  if (current.state === "ready") return last;
  const details = last && (await diagnose(connection, last));
  if (current.state === "failed" || permanentProblem)
    throw new LadingError("not-ready", `it cannot become ready: ${permanentProblem ?? current.why}`, { details });
  throw new LadingError("timeout", `it did not become ready in time: ${current.why}`, { details });
}

export function isTimeout(signal: AbortSignal): boolean {
  return signal.reason instanceof LadingError && signal.reason.code === "timeout";
}

/** Watches until the object with this uid is gone. At the deadline, the error names what holds it. */
export async function untilGone(
  connection: Reader,
  address: Address,
  uid: string | undefined,
  onWaiting: (why: string) => void,
): Promise<void> {
  const isIt = (object: KubeObject | undefined) => object !== undefined && object.metadata.uid === uid;
  let last: KubeObject | undefined;
  try {
    last = await getObject(connection.cluster, address, { signal: connection.signal, metadataOnly: true });
    if (!isIt(last)) return;
    for await (const object of statesOf(connection, address)) {
      if (!isIt(object)) return;
      last = object;
      onWaiting(`it is being deleted${finalizersOf(object)}`);
    }
  } catch (error) {
    // The kind was served a moment ago, so its CRD has been deleted, and the object too.
    if (isApiError(error, "not-served")) return;
    if (!last || !isTimeout(connection.signal)) throw error;
    throw new LadingError("timeout", `it was not gone in time${finalizersOf(last)}`, {
      details: await diagnose(connection, last),
      hint: "Its controller should remove the finalizer. If it never will, remove it with `kubectl edit`, and run this again.",
    });
  }
}

function finalizersOf(object: KubeObject | undefined): string {
  const finalizers = object?.metadata.finalizers ?? [];
  return finalizers.length > 0 ? `, held by the finalizer ${finalizers.join(" and ")}` : "";
}
