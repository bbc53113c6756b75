// One request and its reply on an HTTP/2 connection.

import { validateHeaderValue } from "node:http";
import { type ClientHttp2Session, type ClientHttp2Stream, constants } from "node:http2";
import { Readable } from "node:stream";
import { messageOf } from "../../base/errors.js";
import { RefusedStreamError, SilenceError, StreamError } from "./failures.js";
import type { Reply, TransportRequest } from "./transport.js";

/** The server takes this request only over HTTP/1.1. */
export class Http1RequiredError extends RefusedStreamError {}

/** Gives the reply once its headers are in. `onClose` is called when the stream has ended, however it did. */
export function sendOnStream(
  session: ClientHttp2Session,
  { method, path, headers, body, silence, signal }: TransportRequest,
  onClose: () => void,
): Promise<Reply> {
  if (session.closed || session.destroyed) throw new RefusedStreamError("the server is closing the connection");
  const length = body instanceof Uint8Array ? { "content-length": body.length } : {};
  const sent = { ...checked(headers), ...length, ":method": method, ":path": path };
  const stream = session.request(sent, { endStream: !body });
  const isWhole = followEnd(stream);
  // A server may answer and close the stream before it has the whole body. To write on would lose that answer.
  if (body instanceof Readable) body.pipe(stream).once("aborted", () => body.unpipe(stream));
  else if (body) stream.end(body);

  return new Promise((resolve, reject) => {
    let reply: ReplyBody | undefined;
    let cause: unknown;
    function fail(error: Error): void {
      reply ? reply.destroy(error) : reject(error);
      cancel(stream);
    }
    const abort = () => fail(signal.reason);
    signal.addEventListener("abort", abort);
    stream.on("error", (error) => {
      cause = error;
      stream.destroy();
    });
    stream.once("response", ({ ":status": statusCode = 0, ...received }) => {
      reply = new ReplyBody(stream, silence, isWhole);
      resolve({ statusCode, headers: received, body: reply });
    });
    stream.once("close", () => {
      signal.removeEventListener("abort", abort);
      onClose();
      if (!reply?.isComplete) fail(failureOf(stream, cause));
    });
  });
}

/** As HTTP/1.1 has them. For an invalid value the server would reset the stream, and the request be tried again. */
function checked(headers: TransportRequest["headers"]): Record<string, string[]> {
  const entries = Object.entries(headers).map(([name, value]) => {
    validateHeaderValue(name, `${value}`);
    return [name, [value].flat().map((one) => one.replace(/^[ \t]+|[ \t]+$/g, ""))];
  });
  return Object.fromEntries(entries);
}

/**
 * Gives a test of whether the server has ended its reply. Node also ends a stream that was reset or lost, with no error
 * if the reset's code is NO_ERROR, as Envoy's is. It then marks the stream as closed first, which is the only difference.
 */
function followEnd(stream: ClientHttp2Stream): () => boolean {
  let isWhole = false;
  const push = stream.push.bind(stream);
  stream.push = (chunk, encoding) => {
    isWhole ||= chunk === null && !stream.closed && !stream.destroyed;
    return push(chunk, encoding);
  };
  return () => isWhole;
}

function cancel(stream: ClientHttp2Stream): void {
  stream.close(constants.NGHTTP2_CANCEL);
  stream.destroy();
}

function failureOf({ rstCode }: ClientHttp2Stream, cause: unknown): StreamError {
  const message = cause ? messageOf(cause) : "the other side closed the connection";
  if (rstCode === constants.NGHTTP2_HTTP_1_1_REQUIRED) return new Http1RequiredError(message, { cause });
  if (rstCode === constants.NGHTTP2_REFUSED_STREAM) return new RefusedStreamError(message, { cause });
  return new StreamError(message, { cause });
}

/** It fails if the reply is cut off, or goes silent. */
class ReplyBody extends Readable {
  isComplete = false;
  readonly #stream: ClientHttp2Stream;
  readonly #timer: NodeJS.Timeout;

  constructor(stream: ClientHttp2Stream, silence: number, isWhole: () => boolean) {
    super();
    this.#stream = stream;
    // While the reader is behind, the server is told to send nothing.
    const check = () => (stream.isPaused() ? this.#timer.refresh() : this.destroy(new SilenceError("no more data")));
    this.#timer = setTimeout(check, silence);
    // A failure may come before anyone reads, who then finds it in `errored`.
    this.on("error", () => {});
    stream.on("data", (chunk) => {
      this.#timer.refresh();
      if (!this.push(chunk)) stream.pause();
    });
    stream.prependOnceListener("end", () => {
      if (!isWhole()) return void cancel(stream);
      this.isComplete = true;
      clearTimeout(this.#timer);
      this.push(null);
    });
  }

  override _read(): void {
    if (this.#stream.isPaused()) this.#timer.refresh();
    this.#stream.resume();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#timer);
    if (!this.isComplete || !this.#stream.writableFinished) cancel(this.#stream);
    done(error);
  }

  /** With listeners, since an async iterator costs a short reply more than all else here. */
  text(): Promise<string> {
    return new Promise((resolve, reject) => {
      if (this.errored) reject(this.errored);
      const chunks: Buffer[] = [];
      this.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      this.on("end", () => resolve(Buffer.concat(chunks).toString()));
    });
  }
}
