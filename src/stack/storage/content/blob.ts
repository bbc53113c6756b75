import { promisify } from "node:util";
import { gunzip, gunzipSync, gzip } from "node:zlib";
import { digestOf } from "../../../base/digest.js";
import { LIMITS } from "../../../base/limits.js";

/** Content is cut before it is compressed, so that a chunk holds the same part whichever zlib wrote it. */
export const CHUNK_BYTES = 960 * 1024;

/** One piece of stored content. It is held compressed, as its Secrets hold it. */
export interface ContentBlob {
  digest: string;
  /** A digest of what it was made from. A run that would make it from the same again can take the stored one. */
  source?: string | undefined;
  /** Unpacks it at each call. */
  read(): Buffer;
  chunks(): Promise<readonly Buffer[]>;
}

/** By digest. */
export type Blobs = Map<string, ContentBlob>;

/** With room for the whole result, zlib needs no turn of the event loop to go on. The copy frees that room. */
export async function compress(bytes: Buffer): Promise<Buffer> {
  return Buffer.from(await promisify(gzip)(bytes, { level: 5, chunkSize: bytes.length + 1024 }));
}

export const decompress = (bytes: Buffer) => promisify(gunzip)(bytes, { maxOutputLength: LIMITS.unpackedBytes });

/** The size of each piece of content that is being compressed. */
const backlog = new Map<Promise<unknown>, number>();
const LARGEST_BACKLOG = 8 * 2 ** 20;

/** Calls `create`, which makes a blob, once earlier ones no longer hold many uncompressed bytes. */
export async function afterCompressionBacklog<T>(create: () => T): Promise<T> {
  while ([...backlog.values()].reduce((sum, size) => sum + size, 0) > LARGEST_BACKLOG)
    await Promise.race(backlog.keys());
  return create();
}

/** Starts to compress `bytes` on other threads, and holds on to them only until that is done. */
export function createBlob(bytes: Buffer, source?: string): ContentBlob {
  const total = Math.max(Math.ceil(bytes.length / CHUNK_BYTES), 1);
  const compressing: Promise<Buffer>[] = [];
  for (let at = 0; at < total; at++)
    compressing.push(compress(bytes.subarray(at * CHUNK_BYTES, (at + 1) * CHUNK_BYTES)));
  let held: Buffer | Buffer[] = bytes;
  const chunks: Promise<Buffer[]> = Promise.all(compressing)
    .then((compressed) => {
      held = compressed;
      return compressed;
    })
    .finally(() => backlog.delete(chunks));
  backlog.set(chunks, bytes.length);
  return {
    digest: digestOf(bytes),
    source,
    read: () => (Array.isArray(held) ? unpack(held) : held),
    chunks: () => chunks,
  };
}

export function unpack(chunks: readonly Buffer[]): Buffer {
  // Joined gzip streams unpack as one. With room for all of it, zlib fills one buffer and nothing is copied.
  const chunkSize = chunks.length > 1 ? chunks.length * CHUNK_BYTES + 1 : undefined;
  return gunzipSync(Buffer.concat(chunks), { chunkSize, maxOutputLength: LIMITS.unpackedBytes });
}
