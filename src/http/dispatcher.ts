import { createSecureContext } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent, ProxyAgent } from "undici";

export interface TlsSettings {
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  servername?: string | undefined;
  rejectUnauthorized?: boolean | undefined;
}

const CONNECT_TIMEOUT = 15_000;

/**
 * A pool of connections. It goes through `proxyUrl` if one is given, and otherwise follows `HTTPS_PROXY`, `HTTP_PROXY`
 * and `NO_PROXY`, unless `proxyUrl` is `null`. Only the caller's signal limits how long a reply may take.
 */
export function createDispatcher(tls: TlsSettings = {}, proxyUrl?: string | null): Dispatcher {
  const { ca, cert, key, ...rest } = tls;
  // Made once, since to parse the keys again would be most of what a new connection costs.
  const secureContext = ca || cert ? createSecureContext({ ca, cert, key }) : undefined;
  const set = Object.fromEntries(Object.entries({ ...rest, secureContext }).filter(([, value]) => value !== undefined));
  const connect = { ...set, timeout: CONNECT_TIMEOUT };
  const options = { connect, headersTimeout: 0, bodyTimeout: 0 };
  if (proxyUrl) return new ProxyAgent({ ...options, uri: proxyUrl, requestTls: connect });
  const hasProxy = Object.entries(process.env).some(([name, value]) => value && /^https?_proxy$/i.test(name));
  return hasProxy && proxyUrl !== null
    ? new EnvHttpProxyAgent({ ...options, requestTls: connect, proxyTunnel: false })
    : new Agent(options);
}

/** How long a `Retry-After` header asks to wait, in milliseconds. */
export function retryAfter(header: string | string[] | undefined): number | undefined {
  if (typeof header !== "string") return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

const DROPPED =
  /^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH|UND_ERR_DESTROYED|UND_ERR_CLOSED)$/;
const UNREACHABLE = /^(ECONNREFUSED|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

/** Sorts a failure below HTTP by its code. What is neither of these, such as a bad certificate, will not pass. */
export function transportFault(code: string | undefined): "dropped" | "unreachable" | undefined {
  return DROPPED.test(code ?? "") ? "dropped" : UNREACHABLE.test(code ?? "") ? "unreachable" : undefined;
}
