import { backoff, formatDuration, pause } from "../base/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { isWebAddress, withoutCredentials } from "./address.js";
import { authorizationFor } from "./credentials.js";
import { retryAfter, transportFault } from "./dispatcher.js";
import { exchange, type HttpReply, type Message } from "./exchange.js";
import { githubApi, githubToken } from "./github.js";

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
  /** The address that answered, after redirects. It may be signed, so it is not for printing. */
  url: string;
  /** Where permanent redirects say that the address has moved to. */
  movedTo?: string | undefined;
}

const ATTEMPTS = 3;
const MOST_REDIRECTS = 10;
const LONGEST_WAIT = 10_000;

/** Asks an upstream host, following redirects and retrying what may pass. Any status but a spent rate limit is given. */
export async function request(address: string, options: RequestOptions = {}): Promise<Response> {
  const shown = withoutCredentials(address);
  const refuse = (cause: string) => new LadingError("download-failed", `${shown}: ${cause}`);
  if (!isWebAddress(address) || !URL.canParse(address)) {
    throw new LadingError("invalid-url", `${shown} is not an http or https URL`);
  }
  let url = new URL(address);
  const authorization = authorizationFor(url);
  const given = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  const message: Message = {
    method: options.method ?? "GET",
    headers: { ...(authorization && { authorization }), ...Object.fromEntries(given) },
    body: options.body,
    maxBytes: options.maxBytes ?? LIMITS.fileBytes,
    signal: options.signal,
  };
  let movedTo: string | undefined;
  let permanent = true;
  for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
    const reply = await persist(url, message, shown);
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

async function persist(url: URL, message: Message, shown: string): Promise<HttpReply> {
  for (let attempt = 1; ; attempt++) {
    let wait = backoff(attempt, 100);
    try {
      const reply = await exchange(url, message);
      if (reply === "too-large") {
        throw new LadingError("too-large", `${shown} is larger than ${message.maxBytes / 2 ** 20} MiB`);
      }
      const asked = retryAfter(reply.headers["retry-after"]);
      const isSpent = reply.headers["x-ratelimit-remaining"] === "0";
      if (reply.status === 429 || (reply.status === 403 && (isSpent || asked !== undefined))) {
        const isBrief = !isSpent && asked !== undefined && asked <= LONGEST_WAIT;
        if (!isBrief || attempt === ATTEMPTS) throw rateLimited(url, reply, asked, shown);
      } else if (![408, 500, 502, 503, 504].includes(reply.status)) return reply;
      else if (attempt === ATTEMPTS || (asked ?? 0) > LONGEST_WAIT) return reply;
      wait = asked ?? wait;
    } catch (error) {
      message.signal?.throwIfAborted();
      if (error instanceof LadingError) throw error;
      if (attempt === ATTEMPTS || !transportFault(codeOf(error))) throw unanswered(error, shown);
    }
    await pause(wait, message.signal);
  }
}

function rateLimited(url: URL, { headers }: HttpReply, asked: number | undefined, shown: string): LadingError {
  const wait = asked ?? Number(headers["x-ratelimit-reset"]) * 1000 - Date.now();
  const when = wait > 0 ? `in ${formatDuration(wait)}` : "later";
  const couldSignIn = githubApi(url.origin) && !githubToken(url.origin);
  return new LadingError("rate-limited", `${shown}: the rate limit of ${url.host} is spent`, {
    hint: `Try again ${when}${couldSignIn ? ", or set GITHUB_TOKEN for a higher limit" : ""}.`,
  });
}

function unanswered(cause: unknown, shown: string): LadingError {
  const code = codeOf(cause) ?? "";
  const fault = transportFault(code);
  const reason = fault === "dropped" ? "the connection broke before the reply was complete" : messageOf(cause) || code;
  const hint = /CERT|UNABLE_TO_VERIFY/.test(code)
    ? "If the host uses a private CA, name its certificate in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS."
    : "Check the address and the network. Behind a proxy, set HTTPS_PROXY.";
  return new LadingError("download-failed", `${shown}: ${withoutCredentials(reason)}`, { hint, cause });
}

/** The address of the next page of a list, from the `Link` header. */
export function nextPage({ headers, url }: Pick<Response, "headers" | "url">): string | undefined {
  const link = /<([^>]*)>\s*;[^,]*\brel="?next\b/i.exec(headers.link ?? "")?.[1];
  if (link === undefined || URL.canParse(link, url)) return link && new URL(link, url).href;
  throw new LadingError("download-failed", `${withoutCredentials(url)}: the link to the next page is not an address`);
}
