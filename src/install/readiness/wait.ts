import { startDeadline } from "../../base/deadline.js";
import { LadingError } from "../../base/errors.js";
import { isApiError } from "../../kube/api-error.js";
import type { Cluster } from "../../kube/cluster.js";
import { type Address, getObject } from "../../kube/resources.js";
import { selectName, watchObjects } from "../../kube/watch.js";
import type { KubeObject } from "../../manifest/object.js";
import type { Session } from "../model.js";
import { diagnose, followPods } from "./diagnose.js";
import type { Readiness } from "./rules.js";

type Connection = Pick<Session, "cluster" | "signal">;

/** The object's state now and after each change: `undefined` while it does not exist. */
export async function* statesOf(
  { cluster, signal }: { cluster: Cluster; signal?: AbortSignal | undefined },
  address: Address,
  metadataOnly = false,
): AsyncGenerator<KubeObject | undefined> {
  let exists = false;
  for await (const event of watchObjects(cluster, address, {
    fieldSelector: selectName(address.name),
    metadataOnly,
    signal,
  })) {
    if (event.type !== "SYNCED") exists = event.type !== "DELETED";
    if (event.type === "ADDED" || event.type === "MODIFIED") yield event.object;
    else if (!exists) yield undefined;
  }
}

export interface Wait {
  address: Address;
  /** The object as it was last seen, if whole. */
  known?: KubeObject | undefined;
  judge(object: KubeObject | undefined): Readiness;
  onWaiting(why: string): void;
}

/** Watches until the object is ready. If it is hopeless or the run ends, the error says why it was not. */
export async function untilReady(
  connection: Connection,
  { address, known, judge, onWaiting }: Wait,
): Promise<KubeObject | undefined> {
  let last = known;
  let verdict: Readiness = known ? judge(known) : { state: "waiting", why: "it has not been read yet" };
  let podTrouble: string | undefined;
  let hopeless: string | undefined;
  const tell = () => verdict.state === "waiting" && onWaiting(podTrouble ?? verdict.why);
  if (verdict.state === "waiting") {
    if (known) tell();
    const { signal, cancel } = startDeadline(undefined, connection.signal);
    const scope = { cluster: connection.cluster, signal };
    try {
      if (known) {
        followPods(scope, known, (trouble) => {
          podTrouble = trouble?.text;
          hopeless ??= trouble?.isHopeless ? trouble.text : undefined;
          if (hopeless) cancel();
          else tell();
        });
      }
      for await (const object of statesOf(scope, address)) {
        last = object;
        verdict = judge(object);
        if (verdict.state !== "waiting") break;
        tell();
      }
    } catch (error) {
      if (!hopeless && !isTimeout(connection.signal)) throw error;
    } finally {
      cancel();
    }
  }
  if (verdict.state === "ready") return last;
  const details = last && (await diagnose(connection.cluster, last));
  if (verdict.state === "failed" || hopeless)
    throw new LadingError("not-ready", `it cannot become ready: ${hopeless ?? verdict.why}`, { details });
  throw new LadingError("timeout", `it did not become ready in time: ${verdict.why}`, { details });
}

export function isTimeout(signal: AbortSignal): boolean {
  return signal.reason instanceof LadingError && signal.reason.code === "timeout";
}

/** Watches until the object with this uid is gone. At the deadline, the error names what holds it. */
export async function untilGone(
  connection: Connection,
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
    // It was there a moment ago, so its CRD has gone, and it with it.
    if (isApiError(error, "not-served")) return;
    if (!last || !isTimeout(connection.signal)) throw error;
    throw new LadingError("timeout", `it was not gone in time${finalizersOf(last)}`, {
      details: await diagnose(connection.cluster, last),
      hint: "Its controller should remove the finalizer. If it never will, remove it with `kubectl edit`, and run this again.",
    });
  }
}

function finalizersOf(object: KubeObject | undefined): string {
  const finalizers = object?.metadata.finalizers ?? [];
  return finalizers.length > 0 ? `, held by the finalizer ${finalizers.join(" and ")}` : "";
}
