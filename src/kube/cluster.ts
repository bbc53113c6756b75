import { backoff, formatDuration, pause, startDeadline, untilAborted, withDeadline } from "../base/async/deadline.js";
import { cached, once } from "../base/collections.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { isRecord, parseJson, stringifyJson } from "../base/json.js";
import { unicodeEscape } from "../base/text.js";
import { VERSION } from "../base/version.js";
import { retryAfter, StreamError, transportFailure } from "../http/connections/failures.js";
import { createHttp1 } from "../http/connections/http1.js";
import { Http2Transport } from "../http/connections/http2.js";
import { ConnectionPool } from "../http/connections/pool.js";
import { proxyFor } from "../http/connections/proxy.js";
import { silenceTimeout } from "../http/connections/timeouts.js";
import type { Reply } from "../http/connections/transport.js";
import { ApiError } from "./api-error.js";
import type { ClusterAccess, Credentials } from "./connection/access.js";
import { parseWarnings } from "./warnings.js";

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as JSON, unless it is bytes. */
  body?: unknown;
  contentType?: string | undefined;
  /** By names in lower case. They cannot replace the credentials. */
  headers?: Record<string, string> | undefined;
  accept?: string | undefined;
  /** The request is not idempotent, so it is not sent again when its outcome is unknown. */
  once?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** Called once for each warning in the reply, also if the request is refused. */
  onWarning?: ((text: string) => void) | undefined;
}

export interface StreamRequest extends ApiRequest {
  /** After this many milliseconds without a byte, the stream fails as `unreachable`, with no retry. */
  silence?: number | undefined;
  /** Called when the server has accepted the request. */
  onOpen?: (() => void) | undefined;
  /**
   * Called when the server has ended the reply, and not when the connection broke. `rest` came after the last line end.
   */
  onEnd?: ((rest: string) => void) | undefined;
}

/** How often each kind of transient failure is retried. The caller's signal may end the retries sooner. */
const RETRIES = { throttled: 30, unavailable: 6, connection: 12, silent: 2 };

type RetriesLeft = typeof RETRIES;

/** A connection to one API server. It retries throttling, outages and transport failures, and no other refusal. */
export class Cluster {
  readonly name: string;
  readonly server: string;
  readonly namespace: string;
  readonly #access: ClusterAccess;
  /** By client certificate: a renewed one needs new connections, while watches go on over the old ones. */
  readonly #pools = new Map<string | undefined, ConnectionPool>();
  readonly #lifetime = startDeadline(undefined);
  #lastAnsweredAt: number | undefined;
  /** The newest connections, if they offer HTTP/2. */
  #http2: Http2Transport | undefined;
  readonly #url: () => URL = once(() => new URL(this.server));

  constructor(access: ClusterAccess) {
    this.name = access.name;
    this.server = access.server;
    this.namespace = access.namespace;
    this.#access = access;
  }

  /** When the server last sent a reply of any status, or a part of a stream, as `Date.now()` gave it. */
  get lastAnsweredAt(): number | undefined {
    return this.#lastAnsweredAt;
  }

  /** Aborts when the connection is closed. */
  get closed(): AbortSignal {
    return this.#lifetime.signal;
  }

  reply(request: ApiRequest): Promise<{ text: string; contentType: string }> {
    return this.#exchange(request, async ({ body, headers }) => ({
      text: await body.text(),
      contentType: `${headers["content-type"] ?? ""}`,
    }));
  }

  /** Sends a request, and gives its reply as text. */
  async text(request: ApiRequest): Promise<string> {
    return (await this.reply(request)).text;
  }

  /** Sends a request, and gives its JSON reply. */
  async request<T = unknown>(request: ApiRequest): Promise<T> {
    const text = await this.text(request);
    try {
      return parseJson(text) as T;
    } catch {
      throw new LadingError("invalid-reply", `${this.server} did not answer ${request.path} with JSON`, {
        hint: "Check that the kubeconfig's `server` is a Kubernetes API server.",
      });
    }
  }

  /** Sends a request, and gives each line of its reply. A dropped connection ends the lines without an error. */
  async *lines(request: StreamRequest): AsyncGenerator<string> {
    const silence = request.silence ?? silenceTimeout("patient");
    const body = await this.#exchange({ ...request, silence }, async (response) => response.body);
    const decoder = new TextDecoder();
    let partial = "";
    try {
      request.onOpen?.();
      for await (const chunk of body) {
        this.#lastAnsweredAt = Date.now();
        const lines = decoder.decode(chunk, { stream: true }).split("\n");
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? "";
        yield* lines;
      }
      this.#lastAnsweredAt = Date.now();
      request.onEnd?.(partial);
    } catch (error) {
      request.signal?.throwIfAborted();
      const failure = transportFailure(error);
      if (failure === "silent") throw this.#unreachable(error, silence);
      if (!failure && !this.#lifetime.signal.aborted) throw error;
    } finally {
      body.on("error", () => {}).destroy();
    }
  }

  /** The same, with each line read as JSON. */
  async *stream(request: StreamRequest): AsyncGenerator<unknown> {
    for await (const line of this.lines(request)) if (line) yield parseJson(line);
  }

  /** Ends all requests and closes the connections. */
  async close(): Promise<void> {
    this.#lifetime.cancel(new LadingError("closed", `the connection to ${this.name} was closed`));
    await Promise.all([...this.#pools.values()].map((pool) => pool.close()));
  }

  async #exchange<T>(request: StreamRequest, read: (response: Reply) => Promise<T>): Promise<T> {
    const { signal } = request;
    const body = request.body === undefined ? undefined : encodeBody(request.body);
    let credentials = await this.#access.credentials(undefined, signal);
    let isRenewed = false;
    const left = { ...RETRIES };
    const warned = new Set<string>();
    for (let attempt = 0; ; attempt++) {
      this.#throwIfEnded(signal);
      // A request that seemed silent may only have been slow. One that cannot be sent again gets the longer time at
      // once.
      const silence =
        request.silence ?? silenceTimeout(request.once || left.silent < RETRIES.silent ? "patient" : "first");
      let delay = backoff(attempt);
      let refusal: ApiError | undefined;
      try {
        const response = await this.#send(request, body, credentials, silence);
        this.#lastAnsweredAt = Date.now();
        for (const text of parseWarnings(response.headers.warning)) {
          if (!warned.has(text)) request.onWarning?.(text);
          warned.add(text);
        }
        if (response.statusCode < 300) return await read(response);
        refusal = new ApiError(response.statusCode, statusOrText(await response.body.text()));
        delay = Math.max(delay, retryAfter(response.headers["retry-after"]) ?? 0);
      } catch (error) {
        this.#throwIfEnded(signal);
        if (error instanceof LadingError) throw error;
        if (!this.#mayRetryFailure(error, request, left)) throw this.#unreachable(error, silence);
      }
      if (refusal?.code === "unauthorized" && !isRenewed) {
        isRenewed = true;
        credentials = await this.#access.credentials(credentials, signal);
        continue;
      }
      if (refusal && !mayRetryRefusal(refusal, request, left)) throw refusal;
      await withDeadline(undefined, this.#lifetime.signal, (open) => untilAborted(pause(delay, open), signal));
    }
  }

  #throwIfEnded(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    this.#lifetime.signal.throwIfAborted();
  }

  #send(request: ApiRequest, body: Buffer | undefined, credentials: Credentials, silence: number): Promise<Reply> {
    const url = this.#url();
    const query = new URLSearchParams();
    for (const [key, value] of Object.entries(request.query ?? {})) if (value !== undefined) query.set(key, `${value}`);
    return this.#poolFor(credentials, url).request({
      origin: url.origin,
      path: `${url.pathname.replace(/\/$/, "")}${request.path}${query.size > 0 ? `?${query}` : ""}`,
      method: request.method ?? "GET",
      headers: {
        accept: request.accept ?? "application/json",
        "user-agent": `lading/${VERSION}`,
        ...(body && { "content-type": request.contentType ?? "application/json" }),
        ...request.headers,
        ...credentials.headers,
      },
      body,
      silence,
      signal: request.signal,
    });
  }

  #poolFor({ cert, key }: Credentials, server: URL): ConnectionPool {
    return cached(this.#pools, cert, () => {
      const { ca, serverName, insecure, proxyUrl } = this.#access;
      const tls = { ca, cert, key, servername: serverName, rejectUnauthorized: !insecure };
      const proxy = proxyUrl ? new URL(proxyUrl) : proxyFor(server);
      // The variable is client-go's, for gateways whose HTTP/2 is faulty.
      const offersHttp2 = server.protocol === "https:" && !proxy && !process.env.DISABLE_HTTP2;
      return new ConnectionPool((sockets) => {
        this.#http2 = offersHttp2 ? new Http2Transport(tls, sockets) : undefined;
        return this.#http2 ?? createHttp1(tls, proxy, sockets);
      });
    });
  }

  #mayRetryFailure(error: unknown, request: StreamRequest, left: RetriesLeft): boolean {
    switch (transportFailure(error)) {
      case "unreachable":
        // A server that has never answered is misconfigured or down, and waiting for it would only hide that.
        return this.#lastAnsweredAt !== undefined && left.connection-- > 0;
      case "refused":
        return left.connection-- > 0;
      case "dropped":
        return !request.once && left.connection-- > 0;
      case "silent":
        return !request.once && request.silence === undefined && left.silent-- > 0;
      default:
        return false;
    }
  }

  #unreachable(cause: unknown, silence: number): LadingError {
    const isSilent = transportFailure(cause) === "silent";
    const why = isSilent ? `it sent nothing for ${formatDuration(silence)}` : messageOf(cause) || codeOf(cause);
    const check = isSilent
      ? "Check the network, and any proxy, VPN or load balancer on the way."
      : "Check that the cluster is up, and that the kubeconfig and its context are the ones that you meant.";
    const mayBeHttp2 = cause instanceof StreamError || (isSilent && this.#http2?.usesHttp2);
    return new LadingError("unreachable", `cannot reach the cluster ${this.name} at ${this.server}: ${why}`, {
      cause,
      hint: mayBeHttp2 ? `${check} If a gateway mishandles HTTP/2, set DISABLE_HTTP2=true.` : check,
    });
  }
}

function mayRetryRefusal(refusal: ApiError, request: ApiRequest, left: RetriesLeft): boolean {
  if (refusal.code === "throttled") return left.throttled-- > 0;
  return refusal.code === "unavailable" && !request.once && left.unavailable-- > 0;
}

function statusOrText(text: string): unknown {
  try {
    const value = parseJson(text);
    return isRecord(value) ? value : text;
  } catch {
    return text;
  }
}

/** The server reads an apply body as YAML, which refuses or rewrites these characters unless they are escaped. */
function encodeBody(body: unknown): Buffer {
  if (body instanceof Uint8Array) return Buffer.from(body);
  return Buffer.from(stringifyJson(body).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape));
}
