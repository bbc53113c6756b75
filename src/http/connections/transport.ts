import type { Readable } from "node:stream";

export interface TransportRequest {
  origin: string;
  path: string;
  method: string;
  headers: Record<string, string | string[]>;
  body: Uint8Array | Readable | undefined;
  /** The reply's body fails when nothing of it has been received for this many milliseconds. */
  silence: number;
  /** Ends the request, and also its reply's body. */
  signal: AbortSignal;
}

export interface Reply {
  statusCode: number;
  /** By lower-case name, read as Latin-1. */
  headers: Record<string, string | string[] | undefined>;
  body: Readable & { text(): Promise<string> };
}

/** Connections of one version of HTTP. */
export interface Transport {
  /** Gives the reply once its headers are in. */
  request(request: TransportRequest): Promise<Reply>;
  destroy(): Promise<void>;
}
