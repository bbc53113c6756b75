import { setMaxListeners } from "node:events";
import { Readable } from "node:stream";
import { untilAborted } from "../../base/async/deadline.js";
import { SilenceError, transportFailure } from "./failures.js";
import type { Reply, Transport, TransportRequest } from "./transport.js";

export interface PoolRequest extends Pick<TransportRequest, "origin" | "path" | "method" | "headers"> {
  body: Uint8Array | undefined;
  /**
   * The request fails when nothing has been sent or received for this many milliseconds. Its total time is not limited.
   */
  silence: number;
  signal: AbortSignal | undefined;
}

/** Connections that are discarded together. */
interface Generation {
  transport: Transport;
  sockets: AbortController;
  /** Requests whose reply has not been read to its end. */
  active: number;
}

/** A larger body is sent in pieces, so that a slow upload can be told from a dead connection. */
const LARGEST_SINGLE_WRITE = 1024 * 1024;
const PIECE = 64 * 1024;

/**
 * Reusable connections, on which no request waits for ever. What silences one connection, such as a NAT that has lost
 * its state, usually silences all. So when a request goes unanswered, later ones get new connections, and the old ones
 * are closed once their own requests have ended.
 */
export class ConnectionPool {
  readonly #createTransport: (sockets: AbortSignal) => Transport;
  readonly #open = new Set<Generation>();
  #current: Generation | undefined;

  /** `createTransport` is given a signal that must close all its sockets. */
  constructor(createTransport: (sockets: AbortSignal) => Transport) {
    this.#createTransport = createTransport;
  }

  /** Sends a request, and gives the reply once its headers are in. The caller reads or destroys the body. */
  async request({ silence, signal, body, headers, ...target }: PoolRequest): Promise<Reply> {
    signal?.throwIfAborted();
    this.#current ??= this.#newGeneration();
    const generation = this.#current;
    const attempt = new AbortController();
    const abort = () => attempt.abort(signal?.reason);
    const timer = setTimeout(() => attempt.abort(new SilenceError("no reply")), silence);
    const finish = (isUnanswered: boolean) => {
      signal?.removeEventListener("abort", abort);
      this.#release(generation, isUnanswered);
    };
    generation.active++;
    signal?.addEventListener("abort", abort);
    try {
      const isLarge = body !== undefined && body.length > LARGEST_SINGLE_WRITE;
      const sending = generation.transport.request({
        ...target,
        headers: isLarge ? { ...headers, "content-length": `${body.length}` } : headers,
        body: isLarge ? Readable.from(piecesOf(body, timer), { highWaterMark: 1 }) : body,
        signal: attempt.signal,
        silence,
      });
      // A transport does not act on a signal until it has a connection.
      const reply = await untilAborted(sending, attempt.signal);
      reply.body.once("close", () => finish(transportFailure(reply.body.errored) === "silent"));
      return reply;
    } catch (error) {
      // A caller whose own deadline is shorter than `silence` must not meet the next dead connection either.
      finish(attempt.signal.aborted || transportFailure(error) === "unreachable");
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Ends all requests and closes the connections. */
  async close(): Promise<void> {
    this.#current = undefined;
    await Promise.all([...this.#open].map((generation) => this.#destroy(generation)));
  }

  #newGeneration(): Generation {
    const sockets = new AbortController();
    setMaxListeners(0, sockets.signal);
    const generation = { transport: this.#createTransport(sockets.signal), sockets, active: 0 };
    this.#open.add(generation);
    return generation;
  }

  #release(generation: Generation, isUnanswered: boolean): void {
    generation.active--;
    if (isUnanswered && generation === this.#current) this.#current = undefined;
    if (generation.active === 0 && generation !== this.#current) void this.#destroy(generation);
  }

  async #destroy(generation: Generation): Promise<void> {
    if (!this.#open.delete(generation)) return;
    const destroyed = generation.transport.destroy();
    generation.sockets.abort();
    await destroyed;
  }
}

function* piecesOf(body: Uint8Array, silenceTimer: NodeJS.Timeout): Generator<Uint8Array> {
  for (let start = 0; start < body.length; start += PIECE) {
    silenceTimer.refresh();
    yield body.subarray(start, start + PIECE);
  }
}
