import { codeOf, LadingError } from "../../base/errors.js";

/** An upstream host gave no answer of its own: it cannot be reached, or a gateway answered in its place. */
export class UnreachableError extends LadingError {}

export const isUnreachable = (error: unknown) => error instanceof UnreachableError;

export const isGatewayStatus = (status: number) => status >= 502 && status <= 504;

/** A request during which nothing was sent or received for too long. */
export class SilenceError extends Error {}

/** An HTTP/2 stream ended before its reply was whole. */
export class StreamError extends Error {}

/** The server has said that it did not act on the stream's request. */
export class RefusedStreamError extends StreamError {}

/**
 * A failure below HTTP that a retry may cure.
 * - `unreachable`: no connection was made, so the request was not sent.
 * - `refused`: the server has said that it did not act on the request, as it does when it shuts down.
 * - `dropped`: the connection broke, and the server may have acted on the request.
 * - `silent`: the connection stayed open and carried nothing, and the server may have acted on the request.
 */
export type TransportFailure = "unreachable" | "refused" | "dropped" | "silent";

const BY_CODE: Record<string, TransportFailure> = {
  ECONNREFUSED: "unreachable",
  EHOSTUNREACH: "unreachable",
  ENETUNREACH: "unreachable",
  ENOTFOUND: "unreachable",
  EAI_AGAIN: "unreachable",
  ETIMEDOUT: "unreachable",
  UND_ERR_CONNECT_TIMEOUT: "unreachable",
  UND_ERR_PRX_CONN: "unreachable",
  // undici's header timeout is on only for the CONNECT request to a proxy.
  UND_ERR_HEADERS_TIMEOUT: "unreachable",
  ECONNRESET: "dropped",
  EPIPE: "dropped",
  UND_ERR_SOCKET: "dropped",
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: "dropped",
  UND_ERR_DESTROYED: "dropped",
  UND_ERR_CLOSED: "dropped",
  UND_ERR_BODY_TIMEOUT: "silent",
};

/** The kind of a transient transport failure, or `undefined` for a permanent one such as a bad certificate. */
export function transportFailure(error: unknown): TransportFailure | undefined {
  if (error instanceof SilenceError) return "silent";
  if (error instanceof StreamError) return error instanceof RefusedStreamError ? "refused" : "dropped";
  const failure = BY_CODE[codeOf(error) ?? ""];
  // An established connection whose peer has vanished fails with the same codes as one that could not be made.
  const { syscall } = (error ?? {}) as { syscall?: string };
  return failure === "unreachable" && (syscall === "read" || syscall === "write") ? "dropped" : failure;
}

/** How long a `Retry-After` header asks to wait, in milliseconds. */
export function retryAfter(header: string | string[] | undefined): number | undefined {
  if (typeof header !== "string") return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

/** Stands for the request that a run which was told to stay offline does not send. */
export const offlineError = (upstream: string) =>
  new UnreachableError("download-failed", `${upstream} is not asked in an offline pull`, {
    hint: "Pull without --offline.",
  });

/** Whether a request failed because nothing was received for too long. */
export const isSilence = (error: unknown) => error instanceof LadingError && transportFailure(error.cause) === "silent";
