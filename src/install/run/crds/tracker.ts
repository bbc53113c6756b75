import { createLimiter, type Limiter } from "../../../base/async/concurrency.js";
import { pause } from "../../../base/async/deadline.js";
import { cached } from "../../../base/collections.js";
import { tolerate } from "../../../kube/api-error.js";
import { Discovery } from "../../../kube/discovery.js";
import type { ResourceType } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { typeDefinedBy, versionNames } from "../../crds.js";
import type { Connection } from "../../model.js";

/**
 * A CRD gives no sign of when its new schema is in use. For this long after it changed, the old one may still answer.
 */
export const CRD_LAG_MILLISECONDS = 5000;

/**
 * The server establishes CRDs one after another. If none was established for this long, something is wrong with them.
 */
const STALL_MILLISECONDS = 3000;

/** The server establishes CRDs in the order of their creation, so it is asked only about this many of the oldest. */
const POLLED_AT_ONCE = 6;

interface Listing {
  sentAt: number;
  types: ResourceType[] | undefined;
}

/** Follows the kinds that one run defines or changes, until the server serves them. */
export class CrdTracker {
  readonly #connection: Connection;
  readonly #inTurn: Limiter;
  /** When this run last saw the CRD of each kind change. */
  readonly #changedAt = new Map<string, number>();
  /** The requests to discovery that are yet to be sent, by apiVersion. */
  readonly #queued = new Map<string, Promise<Listing>>();
  /** Discovery's last reply, by apiVersion. */
  readonly #latest = new Map<string, Listing>();
  /** When a CRD was last found in discovery. */
  #lastListedAt = 0;
  readonly #polling = createLimiter(POLLED_AT_ONCE);

  /** `inTurn` queues a request behind the run's writes. */
  constructor(connection: Connection, inTurn: Limiter) {
    this.#connection = connection;
    this.#inTurn = inTurn;
  }

  noteChange(groupKind: string): void {
    this.#changedAt.set(groupKind, performance.now());
  }

  hasChanged(groupKind: string): boolean {
    return this.#changedAt.has(groupKind);
  }

  mayHaveOldSchema(groupKind: string): boolean {
    return performance.now() - (this.#changedAt.get(groupKind) ?? -Infinity) < CRD_LAG_MILLISECONDS;
  }

  /**
   * Whether a new CRD is established, as told by discovery, which lists a kind only then. A watch would make the server
   * encode the whole schema at each change, and so slow the work that is waited for. It gives `false` once the server
   * has stopped establishing CRDs, and the caller then watches this one to learn why.
   */
  async appearsInDiscovery(crd: KubeObject): Promise<boolean> {
    if (versionNames(crd, "served").length === 0) return false;
    const { apiVersion, kind, plural } = typeDefinedBy(crd);
    const writtenAt = performance.now();
    const isIn = (listing: Listing | undefined) =>
      listing &&
      listing.sentAt > writtenAt &&
      listing.types?.some((type) => type.kind === kind && type.plural === plural);
    return this.#polling(async () => {
      let listing = this.#latest.get(apiVersion);
      for (let polls = 0; !isIn(listing); polls++) {
        const hasStalled = performance.now() - Math.max(writtenAt, this.#lastListedAt) > STALL_MILLISECONDS;
        if (polls > 0 && hasStalled) return false;
        listing = await this.#nextListing(apiVersion, Math.min(50 * polls, 250));
      }
      this.#lastListedAt = performance.now();
      return true;
    });
  }

  /** Callers share a request until it is sent. It queues behind the writes, by which time most CRDs are established. */
  #nextListing(apiVersion: string, delay: number): Promise<Listing> {
    const { cluster, signal } = this.#connection;
    return cached(this.#queued, apiVersion, async () => {
      await pause(delay, signal);
      return this.#inTurn(async () => {
        this.#queued.delete(apiVersion);
        const sentAt = performance.now();
        const listing = { sentAt, types: await new Discovery(cluster, signal).types(apiVersion).catch(tolerate()) };
        this.#latest.set(apiVersion, listing);
        return listing;
      });
    });
  }
}
