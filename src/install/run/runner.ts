import type { Limiter } from "../../base/concurrency.js";
import type { ObjectRef } from "../../base/errors.js";
import type { ObjectState } from "../../base/events.js";
import type { ResourceType } from "../../kube/resources.js";
import type { Session } from "../model.js";

export interface RunSettings {
  /** `false` takes workloads and Jobs as done once they are written. */
  wait: boolean;
  /** Throws if the right to write has been lost. It is asked before each write. */
  guard(): void;
  /** Stores the inventory as it now stands. */
  save(): Promise<void>;
}

/** A session, and what carrying out a plan shares. */
export interface Runner extends Session, RunSettings {
  /** Runs one write, within the bound on writes in flight. */
  write: Limiter;
  /** When this run last changed the CRD of each kind. */
  crdChanges: Map<string, number>;
  /** The questions to discovery that are yet to be sent, by apiVersion. */
  listings: Map<string, Promise<ResourceType[] | undefined>>;
  /** Whether the Stack ships this admission webhook, or has until now. */
  isOwnWebhook(name: string | undefined): boolean;
  /** Deletes this webhook's configuration now, if the plan deletes it at all. */
  removeWebhook(name: string | undefined): Promise<void>;
}

export function reportObject(
  { report }: Session,
  { operator, ref }: { operator: string; ref: ObjectRef },
  state: ObjectState,
  detail?: string,
): void {
  report({ type: "object", operator, object: ref, state, detail });
}
