// A bundle is a tar archive, followed by one block that holds the archive's SHA-256. tar itself ignores that block.

import { createHash } from "node:crypto";
import { appendFileSync, createReadStream, createWriteStream, existsSync, statSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { create, extract, type ReadEntry } from "tar";
import { LadingError, messageOf } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { innerPath } from "../project/files/lock.js";
import { type BundleContents, CONTENTS_FILE, invalidBundle, parseContents } from "./contents.js";

const BLOCK = 512;
/** Where a tar header has its entry's size, in octal. */
const SIZE_FIELD = 124;
const READ_SIZE = 2 ** 20;
const ENTRY =
  /^(bundle\.json|project\/.+|programs\/\w+|images\/(oci-layout|index\.json|blobs\/sha(256|512)\/[\da-f]+))$/s;

const lastBlock = (digest: string) => Buffer.from(`Lading bundle ${digest}\n`.padEnd(BLOCK, "\0"));

const readRange = (file: string, start: number, length: number) =>
  buffer(createReadStream(file, { start, end: start + length - 1 }));

/** The digest of a file, or of its first `length` bytes. */
export async function digestOfFile(
  file: string,
  options: { algorithm?: string; length?: number; signal: AbortSignal },
): Promise<string> {
  const { algorithm = "sha256", length = Infinity, signal } = options;
  const hash = createHash(algorithm);
  await pipeline(createReadStream(file, { end: length - 1, highWaterMark: READ_SIZE }), hash, { signal });
  return `${algorithm}:${hash.digest("hex")}`;
}

/** Writes these files of `folder` as a bundle, and gives its digest. The same files give the same bytes. */
export async function writeBundle(
  folder: string,
  paths: readonly string[],
  file: string,
  signal: AbortSignal,
): Promise<string> {
  const options = {
    cwd: folder,
    portable: true,
    follow: true,
    mtime: new Date("2000-01-01T00:00Z"),
    maxReadSize: READ_SIZE,
    strict: true,
  };
  await pipeline(create(options, [...paths]), createWriteStream(file), { signal });
  const digest = await digestOfFile(file, { signal });
  appendFileSync(file, lastBlock(digest), { flush: true });
  return digest;
}

/** A bundle's list of contents, which is its first entry. The rest of the file is not looked at. */
export async function readContents(file: string): Promise<BundleContents> {
  if (!existsSync(file) || !statSync(file).isFile())
    throw new LadingError("unreadable-file", existsSync(file) ? "this is not a file" : "there is no such file", {
      place: { file },
    });
  const block = await readRange(file, 0, BLOCK);
  const isBundle = block.length === BLOCK && block.toString("latin1").startsWith(`${CONTENTS_FILE}\0`);
  const size = isBundle ? Number.parseInt(block.toString("latin1", SIZE_FIELD, SIZE_FIELD + 12), 8) : 0;
  if (!(size > 0 && size <= LIMITS.bundleListBytes))
    throw invalidBundle(file, "this is not a bundle, or it was compressed, or its start is damaged");
  const bytes = await readRange(file, BLOCK, size);
  if (bytes.length < size) throw invalidBundle(file, "the bundle is cut short");
  return parseContents(bytes, file);
}

/** Gives the bundle's digest, once all its bytes are found to have it. */
export async function checkBundle(file: string, signal: AbortSignal): Promise<string> {
  const length = Math.max(statSync(file).size - BLOCK, 1);
  const last = await readRange(file, length, BLOCK);
  const recorded = /^Lading bundle (sha256:[\da-f]{64})\n/.exec(last.toString())?.[1];
  if (!recorded) throw invalidBundle(file, "the bundle is cut short, or its end is damaged");
  const digest = await digestOfFile(file, { length, signal });
  if (last.equals(lastBlock(digest))) return digest;
  throw invalidBundle(file, `the bundle is damaged: it was made as ${recorded}, and is now ${digest}`);
}

/** Unpacks a bundle into an empty folder. Anything but a plain file in one of a bundle's own places is refused. */
export async function unpackBundle(file: string, folder: string, signal: AbortSignal): Promise<void> {
  let refused: string | undefined;
  function filter(path: string, entry: unknown): boolean {
    const isAllowed = (entry as ReadEntry).type === "File" && ENTRY.test(path) && innerPath.safeParse(path).success;
    if (!isAllowed) refused ??= path;
    return refused === undefined && !signal.aborted;
  }
  try {
    await extract({
      file,
      cwd: folder,
      filter,
      strict: true,
      preserveOwner: false,
      noMtime: true,
      maxReadSize: READ_SIZE,
    });
  } catch (cause) {
    if ((cause as { syscall?: string }).syscall === undefined)
      throw invalidBundle(file, `the bundle is not a whole tar archive: ${messageOf(cause)}`);
    throw new LadingError("write-failed", `the bundle cannot be unpacked: ${messageOf(cause)}`, {
      cause,
      hint: "It needs as much free space as its own size, in the folder that TMPDIR names.",
    });
  }
  signal.throwIfAborted();
  if (refused !== undefined)
    throw invalidBundle(
      file,
      `the bundle holds ${JSON.stringify(refused)}, which is not a plain file in a place that a bundle has`,
    );
}
