import { LadingError } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { isWebAddress, withoutCredentials } from "./address.js";
import { authorizationFor } from "./credentials.js";
import type { HttpMessage, HttpReply } from "./exchange.js";
import { exchangeWithRetries } from "./retries.js";

export interface RequestOptions {
  method?: string | undefined;
  /** Of these, `authorization` and `cookie` go to the first origin only. */
  headers?: Record<string, string> | undefined;
  body?: Uint8Array | string | undefined;
  /** Defaults to `LIMITS.fileBytes`. */
  maxBytes?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface Response extends HttpReply {
  /** The address that answered, after redirects. It may hold a signature, so it must not be printed. */
  url: string;
  /** Where permanent redirects say that the address has moved to. */
  movedTo?: string | undefined;
}

const MOST_REDIRECTS = 10;

/**
 * Sends a request to an upstream host, following redirects and retrying transient failures. It returns a reply of any
 * status, except that a rate limit which outlasts the retries is an error.
 */
export async function request(address: string, options: RequestOptions = {}): Promise<Response> {
  const shown = withoutCredentials(address);
  const refuse = (cause: string) => new LadingError("download-failed", `${shown}: ${cause}`);
  if (!isWebAddress(address) || !URL.canParse(address)) {
    throw new LadingError("invalid-url", `${shown} is not an http or https URL`);
  }
  let url = new URL(address);
  const authorization = authorizationFor(url);
  const given = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  const message: HttpMessage = {
    method: options.method ?? "GET",
    headers: { ...(authorization && { authorization }), ...Object.fromEntries(given) },
    body: typeof options.body === "string" ? Buffer.from(options.body) : options.body,
    maxBytes: options.maxBytes ?? LIMITS.fileBytes,
    signal: options.signal,
  };
  let movedTo: string | undefined;
  let permanent = true;
  for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
    const reply = await exchangeWithRetries(url, message, shown);
    const { location } = reply.headers;
    if (![301, 302, 303, 307, 308].includes(reply.status) || !location) return { ...reply, url: url.href, movedTo };
    const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
    if (!next || !isWebAddress(next.href)) throw refuse("it redirects to something that is not a web address");
    if (url.protocol === "https:" && next.protocol === "http:") throw refuse("it redirects from https to plain http");
    if (next.origin !== url.origin) {
      delete message.headers.authorization;
      delete message.headers.cookie;
    }
    if (reply.status === 303 && message.method !== "HEAD") Object.assign(message, { method: "GET", body: undefined });
    permanent &&= reply.status === 301 || reply.status === 308;
    if (permanent) movedTo = withoutCredentials(next.href);
    url = next;
  }
  throw refuse(`it redirects more than ${MOST_REDIRECTS} times`);
}

/** The address of the next page of a list, from the `Link` header. */
export function nextPage({ headers, url }: Pick<Response, "headers" | "url">): string | undefined {
  const link = /<([^>]*)>\s*;[^,]*\brel="?next\b/i.exec(headers.link ?? "")?.[1];
  if (link === undefined || URL.canParse(link, url)) return link && new URL(link, url).href;
  throw new LadingError("download-failed", `${withoutCredentials(url)}: the link to the next page is not an address`);
}
