// HTTP/2 to one server, on Node's own client. undici's is of no use for Kubernetes: it joins repeated headers such as
// `Impersonate-Group`, and holds a write back until every watch has ended.

import { type ClientHttp2Session, connect } from "node:http2";
import { once } from "../../base/collections.js";
import { createTlsConnector, type TlsSettings } from "./dispatcher.js";
import { createHttp1 } from "./http1.js";
import { Http1RequiredError, sendOnStream } from "./http2-stream.js";
import { connectTimeout } from "./timeouts.js";
import type { Reply, Transport, TransportRequest } from "./transport.js";

/** The most requests on one connection. HTTP/2 asks servers to allow at least this many. */
const MOST_STREAMS = 100;
/** As long as undici keeps a connection that is not in use. A load balancer may forget it some time after. */
const IDLE_MILLISECONDS = 4000;
const MIB = 2 ** 20;

const SESSION_OPTIONS = {
  // With the default of 64 KiB, a reply from far away would arrive 64 KiB a round trip.
  settings: { enablePush: false, initialWindowSize: 4 * MIB },
  // In megabytes. It counts the bodies that wait to be sent, and past it Node refuses replies.
  maxSessionMemory: 1024,
  // Each of the server's warnings is a header.
  maxHeaderListPairs: 4096,
};

interface Connection {
  /** Gives nothing if the server has chosen HTTP/1.1. */
  opened: Promise<ClientHttp2Session | undefined>;
  session?: ClientHttp2Session;
  /** The requests that use it, or wait for it. */
  streams: number;
  idleTimer?: NodeJS.Timeout;
}

/** Sends all requests over one connection, as far as the server allows. Without HTTP/2 there, it uses HTTP/1.1. */
export class Http2Transport implements Transport {
  readonly #connect: ReturnType<typeof createTlsConnector>;
  readonly #createHttp1: () => Transport;
  readonly #connections = new Set<Connection>();
  #http1: Transport | undefined;

  /** `signal` closes the sockets. */
  constructor(tls: TlsSettings, signal: AbortSignal) {
    this.#connect = createTlsConnector(tls, signal);
    this.#createHttp1 = () => createHttp1(tls, undefined, signal);
  }

  /** False once it has fallen back to HTTP/1.1. */
  get usesHttp2(): boolean {
    return !this.#http1;
  }

  async request(request: TransportRequest): Promise<Reply> {
    if (this.#http1) return this.#http1.request(request);
    const connection = [...this.#connections].find(hasRoom) ?? this.#open(new URL(request.origin));
    const release = hold(connection);
    try {
      const session = await connection.opened;
      request.signal.throwIfAborted();
      if (session) return await sendOnStream(session, request, release);
    } catch (error) {
      release();
      // The caller sends it again, since its body may have been read.
      if (error instanceof Http1RequiredError) this.#http1 ??= this.#createHttp1();
      throw error;
    }
    this.#http1 ??= this.#createHttp1();
    return this.#http1.request(request);
  }

  async destroy(): Promise<void> {
    for (const { session } of this.#connections) session?.destroy(new Error("the connection was closed"));
    await this.#http1?.destroy();
  }

  #open(origin: URL): Connection {
    const forget = () => {
      this.#connections.delete(connection);
      clearTimeout(connection.idleTimer);
    };
    const opened = this.#connect(origin).then((socket) => {
      if (socket.alpnProtocol !== "h2") return void socket.destroy();
      const session = connect(origin, { ...SESSION_OPTIONS, createConnection: () => socket });
      // Each stream gets the session's error too.
      session.on("error", () => {}).once("close", forget);
      session.setLocalWindowSize(64 * MIB);
      this.#fallBackUnlessStarted(session);
      connection.session = session;
      return session;
    });
    opened.catch(forget);
    const connection: Connection = { opened, streams: 0 };
    this.#connections.add(connection);
    return connection;
  }

  /** Falls back to HTTP/1.1 unless the server sends its settings in time, which is how it must start HTTP/2. */
  #fallBackUnlessStarted(session: ClientHttp2Session): void {
    const timer = setTimeout(() => {
      this.#http1 ??= this.#createHttp1();
      session.destroy(new Error("the server agreed to HTTP/2, and did not start it"));
    }, connectTimeout()).unref();
    for (const event of ["remoteSettings", "close"]) session.once(event, () => clearTimeout(timer));
  }
}

/** A session that the server has told to go away counts as closed, while its open streams go on. */
function hasRoom({ session, streams }: Connection): boolean {
  if (session?.closed || session?.destroyed) return false;
  return streams < Math.min(session?.remoteSettings.maxConcurrentStreams ?? Infinity, MOST_STREAMS);
}

/** Keeps a connection open, and the process running, until the result is called. */
function hold(connection: Connection): () => void {
  connection.streams++;
  clearTimeout(connection.idleTimer);
  connection.session?.ref();
  return once(() => {
    const { session } = connection;
    if (--connection.streams > 0 || !session || session.destroyed) return;
    session.unref();
    connection.idleTimer = setTimeout(() => session.close(), IDLE_MILLISECONDS).unref();
  });
}
