import type { Dispatcher } from "undici";
import { cached } from "../base/collections.js";
import { backoff, pause, startDeadline } from "../base/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { isRecord, parseJson, stringifyJson } from "../base/json.js";
import { VERSION } from "../base/version.js";
import { isLoopback } from "../http/address.js";
import { createDispatcher, retryAfter, transportFault } from "../http/dispatcher.js";
import type { ClusterAccess, Credentials } from "./access.js";
import { ApiError } from "./api-error.js";
import { parseWarnings } from "./warnings.js";

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string | undefined;
  /** Set if doing the request twice could do harm: it is then not sent again when its outcome is unknown. */
  once?: boolean | undefined;
  signal?: AbortSignal | undefined;
  /** Called once for each warning in the reply, also if the request is refused. */
  onWarning?: ((text: string) => void) | undefined;
}

/** How often each kind of passing fault is tried again. The caller's signal may end it sooner. */
const ATTEMPTS = { throttled: 30, unavailable: 6, connection: 12 };

/** A connection to one API server. It retries passing faults of the transport, and nothing else. */
export class Cluster {
  readonly name: string;
  readonly server: string;
  readonly namespace: string;
  readonly #access: ClusterAccess;
  /** By client certificate: a renewed one needs new connections, while watches go on over the old ones. */
  readonly #pools = new Map<string | undefined, Dispatcher>();
  readonly #life = startDeadline(undefined);
  #hasAnswered = false;

  constructor(access: ClusterAccess) {
    this.name = access.name;
    this.server = access.server;
    this.namespace = access.namespace;
    this.#access = access;
  }

  /** Sends a request, and gives its JSON reply. */
  async request<T = unknown>(request: ApiRequest): Promise<T> {
    const text = await this.#exchange(request, (response) => response.body.text());
    try {
      return parseJson(text) as T;
    } catch {
      throw new LadingError("invalid-reply", `${this.server} did not answer ${request.path} with JSON`, {
        hint: "Check that the kubeconfig's `server` is a Kubernetes API server.",
      });
    }
  }

  /** Sends a request, and gives each line of its reply as JSON. A dropped connection just ends the lines. */
  async *stream(request: ApiRequest): AsyncGenerator<unknown> {
    const body = await this.#exchange(request, async (response) => response.body);
    const decoder = new TextDecoder();
    let partial = "";
    try {
      for await (const chunk of body) {
        const lines = decoder.decode(chunk, { stream: true }).split("\n");
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? "";
        for (const line of lines) if (line) yield parseJson(line);
      }
    } catch (error) {
      request.signal?.throwIfAborted();
      if (!transportFault(codeOf(error))) throw error;
    } finally {
      body.on("error", () => {}).destroy();
    }
  }

  /** Ends all requests and closes the connections. */
  async close(): Promise<void> {
    this.#life.cancel(new LadingError("closed", `the connection to ${this.name} was closed`));
    await Promise.all([...this.#pools.values()].map((pool) => pool.destroy()));
  }

  async #exchange<T>(request: ApiRequest, read: (response: Dispatcher.ResponseData) => Promise<T>): Promise<T> {
    const { signal } = request;
    const body = request.body === undefined ? undefined : encodeBody(request.body);
    let credentials = await this.#access.credentials(undefined, signal);
    let isRenewed = false;
    const left = { ...ATTEMPTS };
    const warned = new Set<string>();
    for (let attempt = 0; ; attempt++) {
      this.#throwIfEnded(signal);
      let wait = backoff(attempt);
      let refusal: ApiError | undefined;
      try {
        const response = await this.#send(request, body, credentials);
        this.#hasAnswered = true;
        for (const text of parseWarnings(response.headers.warning)) {
          if (!warned.has(text)) request.onWarning?.(text);
          warned.add(text);
        }
        if (response.statusCode < 300) return await read(response);
        refusal = new ApiError(response.statusCode, statusOrText(await response.body.text()));
        wait = Math.max(wait, retryAfter(response.headers["retry-after"]) ?? 0);
      } catch (error) {
        this.#throwIfEnded(signal);
        if (!this.#mayReconnect(error, request) || left.connection-- === 0) throw this.#unreachable(error);
      }
      if (refusal?.code === "unauthorized" && !isRenewed) {
        isRenewed = true;
        credentials = await this.#access.credentials(credentials, signal);
        continue;
      }
      if (refusal && !mayRepeat(refusal, request, left)) throw refusal;
      await pause(wait, AbortSignal.any([this.#life.signal, ...(signal ? [signal] : [])]));
    }
  }

  #throwIfEnded(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    this.#life.signal.throwIfAborted();
  }

  #send(request: ApiRequest, body: Buffer | undefined, credentials: Credentials): Promise<Dispatcher.ResponseData> {
    const url = new URL(this.server);
    const query = new URLSearchParams();
    for (const [key, value] of Object.entries(request.query ?? {})) if (value !== undefined) query.set(key, `${value}`);
    return this.#dispatcher(credentials, url).request({
      origin: url.origin,
      path: `${url.pathname.replace(/\/$/, "")}${request.path}${query.size > 0 ? `?${query}` : ""}`,
      method: request.method ?? "GET",
      headers: {
        accept: request.accept ?? "application/json",
        "user-agent": `lading/${VERSION}`,
        ...(body && { "content-type": request.contentType ?? "application/json" }),
        ...credentials.headers,
      },
      body,
      signal: request.signal,
    });
  }

  #dispatcher({ cert, key }: Credentials, { hostname }: URL): Dispatcher {
    const { ca, serverName, insecure, proxyUrl } = this.#access;
    // As in Go, the proxy variables do not apply to loopback.
    const proxy = proxyUrl ?? (isLoopback(hostname) ? null : undefined);
    const tls = { ca, cert, key, servername: serverName, rejectUnauthorized: !insecure };
    return cached(this.#pools, cert, () => createDispatcher(tls, proxy));
  }

  /** A server that has never answered is misconfigured or down, and waiting for it would only hide that. */
  #mayReconnect(error: unknown, request: ApiRequest): boolean {
    const fault = transportFault(codeOf(error));
    return fault === "dropped" ? !request.once : fault === "unreachable" && this.#hasAnswered;
  }

  #unreachable(cause: unknown): LadingError {
    const why = messageOf(cause) || codeOf(cause);
    return new LadingError("unreachable", `cannot reach the cluster ${this.name} at ${this.server}: ${why}`, {
      cause,
      hint: "Check the kubeconfig and --context, or try --sandbox.",
    });
  }
}

function mayRepeat(refusal: ApiError, request: ApiRequest, left: typeof ATTEMPTS): boolean {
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
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return Buffer.from(stringifyJson(body).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped));
}
