import { createLimiter, type Limiter, mapLimited } from "../../../base/async/concurrency.js";
import { digestOf } from "../../../base/digest.js";
import { codeOf, LadingError } from "../../../base/errors.js";
import { textAt } from "../../../base/json.js";
import { LIMITS } from "../../../base/limits.js";
import { listSome } from "../../../base/text.js";
import { SYSTEM_NAMESPACE } from "../../../install/ownership.js";
import { tolerate } from "../../../kube/api-error.js";
import { type Address, createObject, getObject, listObjects, patchObject, SECRETS } from "../../../kube/resources.js";
import type { KubeObject } from "../../../manifest/object.js";
import { RECORDS_MANAGER, STACK_LABEL, type StackContext } from "../../api/stack.js";
import { deleteOwnRecord } from "../delete-record.js";
import { type Blobs, CHUNK_BYTES, type ContentBlob, unpack } from "./blob.js";

const CONTENT_LABEL = "lading.dev/content";
const CHUNKS_ANNOTATION = "lading.dev/chunks";
const SOURCE_ANNOTATION = "lading.dev/source";
const REUSED_ANNOTATION = "lading.dev/reused";

/** How long new content is exempt from garbage collection: the spec that refers to it may not be there yet. */
const GRACE_MILLISECONDS = 10 * 60_000;

export const secretAddress = (name: string): Address => ({ type: SECRETS, namespace: SYSTEM_NAMESPACE, name });

const shortened = (digest: string) => digest.slice("sha256:".length).slice(0, 40);
const chunkName = (stack: string, digest: string, index: number) => `${stack}.${shortened(digest)}.${index}`;

/** Writes each piece as immutable Secrets, unless it is there. Those that are not `inUse` get a new grace period. */
export async function storeContent(context: StackContext, blobs: Blobs, inUse: ReadonlySet<string>): Promise<void> {
  const inTurn = createLimiter(8);
  await mapLimited([...blobs.values()], 16, async (blob) => {
    const { digest, source } = blob;
    const first = inUse.has(digest) ? await firstChunkIfWhole(context, digest) : undefined;
    if (!first) await writeChunks(context, blob, inTurn);
    else if (source && sourceIn(first) !== source)
      await annotate(context, chunkName(context.name, digest, 0), { [SOURCE_ANNOTATION]: source });
  });
}

async function writeChunks(context: StackContext, blob: ContentBlob, inTurn: Limiter): Promise<void> {
  const { cluster, name: stack, signal } = context;
  const chunks = await blob.chunks();
  const labels = { [STACK_LABEL]: stack, [CONTENT_LABEL]: shortened(blob.digest) };
  const annotations = { [CHUNKS_ANNOTATION]: `${chunks.length}`, [SOURCE_ANNOTATION]: blob.source };
  async function write([index, chunk]: [number, Buffer]): Promise<void> {
    const name = chunkName(stack, blob.digest, index);
    const [metadata, data] = [{ name, labels, annotations }, { "content.gz": chunk.toString("base64") }];
    const secret = { apiVersion: "v1", kind: "Secret", metadata, type: CONTENT_LABEL, immutable: true, data };
    const options = { manager: RECORDS_MANAGER, metadataOnly: true, signal };
    const create = () => createObject(cluster, secretAddress(name), secret, options).catch(tolerate("already-exists"));
    const touch = () =>
      annotate(context, name, { [REUSED_ANNOTATION]: new Date().toISOString(), [SOURCE_ANNOTATION]: blob.source });
    // Another run may collect it between the first two.
    if (!((await create()) ?? (await touch()))) await create();
  }
  await mapLimited([...chunks.entries()], 8, (chunk) => inTurn(() => write(chunk)));
}

/** Gives nothing if the Secret is gone. */
function annotate({ cluster, signal }: StackContext, name: string, annotations: Record<string, string | undefined>) {
  const options = { manager: RECORDS_MANAGER, metadataOnly: true, signal };
  return patchObject(cluster, secretAddress(name), { metadata: { annotations } }, options).catch(tolerate("not-found"));
}

/** Those of these digests whose Secrets are not all there. It asks by name, since a list scans every Stack's Secrets. */
export async function findMissingContent(context: StackContext, digests: readonly string[]): Promise<string[]> {
  const found = await mapLimited(digests, 16, (digest) => firstChunkIfWhole(context, digest));
  return digests.filter((_, index) => !found[index]);
}

function chunkMetadata({ cluster, name, signal }: StackContext, digest: string, index: number) {
  return getObject(cluster, secretAddress(chunkName(name, digest, index)), { signal, metadataOnly: true });
}

async function firstChunkIfWhole(context: StackContext, digest: string): Promise<KubeObject | undefined> {
  const first = await chunkMetadata(context, digest, 0);
  const later = await mapLimited(first ? laterChunksOf(first) : [], 8, (at) => chunkMetadata(context, digest, at));
  return later.every(Boolean) ? first : undefined;
}

const sourceIn = (first: KubeObject | undefined) => first?.metadata.annotations?.[SOURCE_ANNOTATION];

/** What a stored piece was made from, if it is there and says so. */
export async function sourceOfContent(context: StackContext, digest: string): Promise<string | undefined> {
  return sourceIn(await chunkMetadata(context, digest, 0));
}

/** The indexes of the chunks that follow this first one. */
function laterChunksOf({ metadata }: KubeObject): number[] {
  const total = Math.min(Number(metadata.annotations?.[CHUNKS_ANNOTATION]) || 1, LIMITS.unpackedBytes / CHUNK_BYTES);
  return Array.from({ length: total - 1 }, (_, index) => index + 1);
}

/** For `.catch`: gives `undefined` for content that is lost, and throws any other failure again. */
export function ifContentMissing(error: unknown): undefined {
  if (codeOf(error) === "missing-content") return undefined;
  throw error;
}

/** Reads one piece back, and verifies it against its digest. */
export async function loadContent(context: StackContext, digest: string): Promise<Buffer> {
  return (await downloadContent(context, digest)).read();
}

/** Reads one piece back, and leaves it compressed. Whenever it is unpacked, it is verified against its digest. */
export async function downloadContent(context: StackContext, digest: string): Promise<ContentBlob> {
  const first = await readChunk(context, digest, 0);
  const secrets = [first, ...(await mapLimited(laterChunksOf(first), 8, (index) => readChunk(context, digest, index)))];
  const chunks = secrets.map((secret) => Buffer.from(textAt(secret, "data", "content.gz") ?? "", "base64"));
  const names = secrets.map(({ metadata }) => metadata.name ?? "");
  return downloadedBlob(chunks, digest, sourceIn(first), names);
}

async function readChunk({ cluster, name: stack, signal }: StackContext, digest: string, index: number) {
  const name = chunkName(stack, digest, index);
  const secret = await getObject(cluster, secretAddress(name), { signal });
  if (!secret)
    throw new LadingError(
      "missing-content",
      `the Secret ${SYSTEM_NAMESPACE}/${name}, which holds stored content, is gone`,
      { hint: "If the checkout still has this content, `lading apply` stores it again." },
    );
  return secret;
}

/** A function of its own, so that the result holds on to no Secret. */
function downloadedBlob(chunks: Buffer[], digest: string, source: string | undefined, names: string[]): ContentBlob {
  return { digest, source, read: () => unpackVerified(chunks, digest, names), chunks: async () => chunks };
}

function unpackVerified(chunks: readonly Buffer[], digest: string, names: readonly string[]): Buffer {
  let cause: unknown;
  try {
    const whole = unpack(chunks);
    if (digestOf(whole) === digest) return whole;
  } catch (error) {
    cause = error;
  }
  const where =
    names.length > 1
      ? `the Secrets ${listSome(names)} of ${SYSTEM_NAMESPACE}`
      : `the Secret ${SYSTEM_NAMESPACE}/${names[0]}`;
  throw new LadingError("damaged-content", `the content in ${where} does not match its digest`, {
    cause,
    hint: `If the checkout still has this content, run \`kubectl delete secret -n ${SYSTEM_NAMESPACE} ${names.join(" ")}\`, and \`lading apply\` stores it again.`,
  });
}

/** Deletes the content that is not `inUse`, once it is older than the grace period. The caller holds the Lease. */
export async function collectContent(
  context: StackContext,
  inUse: ReadonlySet<string>,
  grace = GRACE_MILLISECONDS,
): Promise<void> {
  const kept = new Set([...inUse].map(shortened));
  // A current list scans the Secrets of every Stack. The server's cache does for content that has been there a while,
  // since a Secret that has changed since is not deleted.
  const chunks = await listObjects(context.cluster, secretAddress(context.name), {
    labelSelector: `${STACK_LABEL}=${context.name},${CONTENT_LABEL}`,
    metadataOnly: true,
    fromCache: grace > 0,
    signal: context.signal,
  });
  const unused = chunks.filter(({ metadata: { labels, annotations, creationTimestamp = "" } }) => {
    const age = Date.now() - Date.parse(annotations?.[REUSED_ANNOTATION] ?? creationTimestamp);
    return !kept.has(labels?.[CONTENT_LABEL] ?? "") && (grace === 0 || age >= grace);
  });
  await mapLimited(unused, 8, ({ metadata: { name = "", uid, resourceVersion } }) =>
    deleteOwnRecord(context.cluster, secretAddress(name), { uid, resourceVersion, signal: context.signal }).catch(
      tolerate("conflict"),
    ),
  );
}
