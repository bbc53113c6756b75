// When a request to an upstream host is sent again, and the error when it is not.
import { backoff, formatDuration, pause } from "../base/async/deadline.js";
import { codeOf, LadingError, messageOf } from "../base/errors.js";
import { withoutCredentials } from "./address.js";
import { retryAfter, transportFailure, UnreachableError } from "./connections/failures.js";
import { silenceTimeout } from "./connections/timeouts.js";
import { exchange, type HttpMessage, type HttpReply } from "./exchange.js";
import { githubApi, githubToken } from "./github.js";

/** How often each kind of transient failure is retried. Five times for throttling is what Helm does. */
const RETRIES = { failed: 2, silent: 1, throttled: 5 };
const TRANSIENT_STATUSES = [408, 500, 502, 503, 504];
/** A server that asks for a longer wait than this gets no retry. */
const LONGEST_WAIT = 10_000;

/** One exchange, retried after transient failures. Errors name the address `shown`. */
export async function exchangeWithRetries(url: URL, message: HttpMessage, shown: string): Promise<HttpReply> {
  const left = { ...RETRIES };
  for (let attempt = 1; ; attempt++) {
    const silence = silenceTimeout(left.silent === RETRIES.silent ? "first" : "patient");
    const reply = await exchange(url, message, silence).catch((error: unknown) => {
      message.signal?.throwIfAborted();
      if (error instanceof LadingError) throw error;
      const failure = transportFailure(error);
      if (!failure || left[failure === "silent" ? "silent" : "failed"]-- === 0) throw noReply(error, shown, silence);
    });
    if (reply === "too-large") {
      throw new LadingError("too-large", `${shown} is larger than ${message.maxBytes / 2 ** 20} MiB`);
    }
    const asked = reply ? (requestedWait(reply) ?? 0) : 0;
    if (reply && isThrottled(reply)) {
      const isOutOfQuota = isQuotaSpent(reply) && (githubApi(url.origin) || (reply.status === 403 && !asked));
      if (isOutOfQuota || asked > LONGEST_WAIT || left.throttled-- === 0) throw rateLimited(url, reply, shown);
    } else if (reply && (!TRANSIENT_STATUSES.includes(reply.status) || asked > LONGEST_WAIT || left.failed-- === 0)) {
      return reply;
    }
    await pause(Math.max(asked, backoff(attempt, 100, 3000)), message.signal);
  }
}

const isQuotaSpent = ({ headers }: HttpReply) => headers["x-ratelimit-remaining"] === "0";

/** GitHub throttles with 403 as well as with 429. */
function isThrottled(reply: HttpReply): boolean {
  const isMarked = isQuotaSpent(reply) || retryAfter(reply.headers["retry-after"]) !== undefined;
  return reply.status === 429 || (reply.status === 403 && isMarked);
}

/** In milliseconds, from `Retry-After` or else from the time at which a spent quota is reset. */
function requestedWait(reply: HttpReply): number | undefined {
  const untilReset = Number(reply.headers["x-ratelimit-reset"]) * 1000 - Date.now();
  return retryAfter(reply.headers["retry-after"]) ?? (isQuotaSpent(reply) && untilReset > 0 ? untilReset : undefined);
}

function rateLimited(url: URL, reply: HttpReply, shown: string): LadingError {
  const wait = requestedWait(reply);
  const when = wait ? `in ${formatDuration(wait)}` : "later";
  const couldLogIn = githubApi(url.origin) && !githubToken(url.origin);
  const cause = isQuotaSpent(reply)
    ? `the rate limit of ${url.host} is spent`
    : `${url.host} is limiting the rate of requests (${reply.status})`;
  return new LadingError("rate-limited", `${shown}: ${cause}`, {
    hint: `Try again ${when}${couldLogIn ? ", or set GITHUB_TOKEN for a higher limit" : ""}.`,
  });
}

function noReply(cause: unknown, shown: string, silence: number): LadingError {
  const code = codeOf(cause) ?? "";
  const reason = {
    dropped: "the connection broke before the reply was complete",
    refused: "the server did not take the request",
    silent: `the server sent nothing for ${formatDuration(silence)}`,
    unreachable: messageOf(cause) || code,
  }[transportFailure(cause) ?? "unreachable"];
  const summary = `${shown}: ${withoutCredentials(reason)}`;
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    const hint = "If the host uses a private CA, name its certificate in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.";
    return new LadingError("download-failed", summary, { hint, cause });
  }
  const hint = "Check the address and the network. Behind a proxy, set HTTPS_PROXY.";
  return new UnreachableError("download-failed", summary, { hint, cause });
}
