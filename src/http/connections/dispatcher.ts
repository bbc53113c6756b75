import { unescape as percentDecode } from "node:querystring";
import { createSecureContext, type TLSSocket } from "node:tls";
import { Agent, buildConnector, type Dispatcher, Pool, ProxyAgent, Socks5ProxyAgent } from "undici";
import { trustedCertificates } from "../certificates.js";
import { basic } from "../credentials.js";
import { withoutBrackets } from "./proxy.js";
import { connectTimeout } from "./timeouts.js";

export interface TlsSettings {
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  servername?: string | undefined;
  rejectUnauthorized?: boolean | undefined;
}

/** TCP keep-alive probes start after this long, as in Go. They also keep a NAT from forgetting a quiet connection. */
const KEEP_ALIVE_DELAY = 15_000;

const socketOptions = (signal?: AbortSignal) => ({
  timeout: connectTimeout(),
  keepAliveInitialDelay: KEEP_ALIVE_DELAY,
  signal,
});

/** Opens direct TLS connections, and offers the server both HTTP/2 and HTTP/1.1. `signal` closes them. */
export function createTlsConnector(tls: TlsSettings, signal: AbortSignal): (origin: URL) => Promise<TLSSocket> {
  const connect = buildConnector({ ...socketOptions(signal), ...tlsOptions(tls), allowH2: true });
  return ({ protocol, host, hostname, port }) =>
    new Promise((resolve, reject) =>
      connect({ protocol, host, hostname: withoutBrackets(hostname), port }, (error, socket) =>
        error ? reject(error) : resolve(socket as TLSSocket),
      ),
    );
}

/** An undici dispatcher, direct or through `proxy`. `signal` closes all its sockets, also those still connecting. */
export function createDispatcher(tls: TlsSettings = {}, proxy?: URL | null, signal?: AbortSignal): Dispatcher {
  const socket = socketOptions(signal);
  const connect = { ...socket, ...tlsOptions(tls) };
  if (!proxy) return new Agent({ connect });
  if (proxy.protocol === "socks5:") {
    // A variable, since undici's types lack `requestTls` here.
    const options = { connect: buildConnector(socket), requestTls: connect };
    return new Socks5ProxyAgent(proxy, options);
  }
  const { username, password } = proxy;
  return new ProxyAgent({
    uri: proxy.origin,
    token: username || password ? basic(percentDecode(username), percentDecode(password)) : undefined,
    requestTls: connect,
    proxyTls: { ...socket, ...(proxy.protocol === "https:" && tlsOptions({ ca: trustedCertificates() })) },
    // As in Go, plain HTTP is forwarded by the proxy, and only HTTPS is tunnelled.
    proxyTunnel: false,
    clientFactory: (origin, options) => new Pool(origin, { ...options, headersTimeout: socket.timeout }),
  });
}

function tlsOptions({ ca, cert, key, servername, rejectUnauthorized = true }: TlsSettings) {
  // As in Go, a trusted certificate ends the chain even if it is an intermediate one.
  const context = { ca, cert, key, allowPartialTrustChain: ca !== undefined };
  // One context serves all connections, since parsing the keys again would be most of what a new one costs.
  return { servername, rejectUnauthorized, ...((ca || cert) && { secureContext: createSecureContext(context) }) };
}
