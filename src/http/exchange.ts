import { cached } from "../base/collections.js";
import { VERSION } from "../base/version.js";
import { trustedCertificates } from "./certificates.js";
import { createHttp1 } from "./connections/http1.js";
import { ConnectionPool } from "./connections/pool.js";
import { proxyFor } from "./connections/proxy.js";

export interface HttpReply {
  status: number;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

export interface HttpMessage {
  method: string;
  headers: Record<string, string>;
  body: Uint8Array | undefined;
  maxBytes: number;
  signal: AbortSignal | undefined;
}

/**
 * One request to an upstream host and its whole reply, or `"too-large"` as soon as that is known. It fails after
 * `silence` milliseconds in which no byte moves.
 */
export async function exchange(url: URL, message: HttpMessage, silence: number): Promise<HttpReply | "too-large"> {
  const { method, body, maxBytes, signal } = message;
  const reply = await poolFor(url).request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers: { "user-agent": `lading/${VERSION}`, ...message.headers },
    body,
    silence,
    signal,
  });
  const headers = Object.fromEntries(
    Object.entries(reply.headers).map(([name, all]) => [name, [all].flat().join(", ")]),
  );
  if (method !== "HEAD" && Number(headers["content-length"]) > maxBytes) {
    reply.body.on("error", () => {}).destroy();
    return "too-large";
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply.body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return "too-large";
    chunks.push(chunk);
  }
  return { status: reply.statusCode, headers, body: Buffer.concat(chunks) };
}

const pools = new Map<string, ConnectionPool>();

/** The variables are read for each request, since a program that uses the library may change them. */
function poolFor(url: URL): ConnectionPool {
  const proxy = proxyFor(url);
  const key = JSON.stringify([proxy, process.env.SSL_CERT_FILE]);
  return cached(pools, key, () => {
    const tls = { ca: trustedCertificates() };
    return new ConnectionPool((sockets) => createHttp1(tls, proxy, sockets));
  });
}
