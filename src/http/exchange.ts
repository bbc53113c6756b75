import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import type { Dispatcher } from "undici";
import { cached } from "../base/collections.js";
import { LadingError, messageOf } from "../base/errors.js";
import { VERSION } from "../base/version.js";
import { createDispatcher } from "./dispatcher.js";

export interface HttpReply {
  status: number;
  /** By lower-case name. */
  headers: Record<string, string | undefined>;
  body: Buffer;
}

export interface Message {
  method: string;
  headers: Record<string, string>;
  body: Uint8Array | string | undefined;
  maxBytes: number;
  signal: AbortSignal | undefined;
}

/** How long a server may say nothing. A slow download is fine as long as it moves. */
const SILENCE = 60_000;

/** One request and its whole reply, or `"too-large"` as soon as that is known. */
export async function exchange(url: URL, { maxBytes, ...message }: Message): Promise<HttpReply | "too-large"> {
  const reply = await upstreamDispatcher().request({
    ...message,
    origin: url.origin,
    path: url.pathname + url.search,
    headers: { "user-agent": `lading/${VERSION}`, ...message.headers },
    headersTimeout: SILENCE,
    bodyTimeout: SILENCE,
  });
  const headers = Object.fromEntries(
    Object.entries(reply.headers).map(([name, all]) => [name, [all].flat().join(", ")]),
  );
  if (message.method !== "HEAD" && Number(headers["content-length"]) > maxBytes) {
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

const dispatchers = new Map<string, Dispatcher>();

/** One pool for each setting of the variables that shape it, since a library's caller may change them. */
function upstreamDispatcher(): Dispatcher {
  const settings = Object.entries(process.env).filter(([name]) => /_proxy$|^SSL_CERT_FILE$/i.test(name));
  return cached(dispatchers, JSON.stringify(settings), () => createDispatcher({ ca: trustedCertificates() }));
}

/** Node reads `NODE_EXTRA_CA_CERTS` by itself, but not `SSL_CERT_FILE`, which Helm and curl follow. */
function trustedCertificates(): string | undefined {
  if (!process.env.SSL_CERT_FILE) return undefined;
  const extra = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map((variable) => {
    const file = process.env[variable];
    try {
      return file ? readFileSync(file, "utf8") : "";
    } catch (cause) {
      throw new LadingError("unreadable-file", `${variable} cannot be read: ${messageOf(cause)}`, { cause });
    }
  });
  return [...rootCertificates, ...extra].join("\n");
}
