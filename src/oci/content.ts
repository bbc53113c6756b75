import { createHash } from "node:crypto";
import { digestOf } from "../base/digest.js";
import { LadingError } from "../base/errors.js";
import { canonicalJson, listAt, numberAt, recordAt, textAt } from "../base/json.js";
import { jsonIn } from "./challenge.js";
import { DIGEST, type OciReference } from "./reference.js";
import type { Repository } from "./repository.js";

const MANIFEST = "application/vnd.oci.image.manifest.v1+json";
// The others are asked for too, so that a container image is told apart from a tag that is missing.
const ACCEPTED = [
  MANIFEST,
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
].join(", ");
const MANIFEST_BYTES = 4 * 2 ** 20;

export interface Layer {
  mediaType: string;
  digest: string;
  annotations: Record<string, unknown>;
}

interface Blob {
  mediaType: string;
  bytes: Buffer;
  annotations?: Record<string, string>;
}

export interface Artifact {
  config: Blob;
  layers: Blob[];
  annotations: Record<string, string>;
}

/** A manifest's digest, which is taken of its bytes and not from the registry's word, and its layers. */
export async function pullManifest(
  repository: Repository,
  { tag, digest }: Pick<OciReference, "tag" | "digest">,
): Promise<{ digest: string; layers: Layer[] }> {
  const wanted = digest ?? tag;
  if (!wanted) throw new LadingError("invalid-reference", `${repository.name} needs a tag or a digest`);
  const message = { headers: { accept: ACCEPTED }, maxBytes: MANIFEST_BYTES };
  const response = await repository.send(`manifests/${wanted}`, message);
  if (response.status !== 200) throw repository.refusal(response, `pull ${wanted}`);
  const claimed = digest ?? response.headers["docker-content-digest"] ?? "";
  if (DIGEST.test(claimed)) verify(repository, response.body, claimed);

  const manifest = jsonIn(response.body);
  const layers = listAt(manifest, "layers").map((layer) => ({
    mediaType: textAt(layer, "mediaType") ?? "",
    digest: textAt(layer, "digest") ?? "",
    annotations: recordAt(layer, "annotations"),
  }));
  if (numberAt(manifest, "schemaVersion") !== 2 || layers.some((layer) => !DIGEST.test(layer.digest))) {
    throw new LadingError("registry-error", `${repository.name}: ${wanted} is not an OCI manifest`);
  }
  return { digest: digestOf(response.body), layers };
}

export async function pullLayer(repository: Repository, { digest }: Layer): Promise<Buffer> {
  const response = await repository.send(`blobs/${digest}`);
  if (response.status !== 200) throw repository.refusal(response, `pull the layer ${digest}`);
  verify(repository, response.body, digest);
  return response.body;
}

function verify(repository: Repository, bytes: Buffer, digest: string): void {
  const [algorithm = "", expected] = digest.split(":");
  const actual = createHash(algorithm).update(bytes).digest("hex");
  if (actual === expected) return;
  throw new LadingError("digest-mismatch", `${repository.name}: the registry sent other content than ${digest}`, {
    details: [`what it sent is ${algorithm}:${actual}`],
  });
}

/** Uploads what the registry lacks, and then tags it. Gives its digest, and the one that the tag had before. */
export async function pushArtifact(
  repository: Repository,
  tag: string,
  { config, layers, annotations }: Artifact,
): Promise<{ digest: string; previous: string | undefined }> {
  const describe = ({ bytes, ...blob }: Blob) => ({ ...blob, digest: digestOf(bytes), size: bytes.length });
  const manifest = { schemaVersion: 2, mediaType: MANIFEST, config: describe(config), layers: layers.map(describe) };
  const body = Buffer.from(canonicalJson({ ...manifest, annotations }));
  const digest = digestOf(body);

  const tagged = await repository.send(`manifests/${tag}`, { headers: { accept: ACCEPTED }, maxBytes: MANIFEST_BYTES });
  const previous = tagged.status === 200 ? digestOf(tagged.body) : undefined;
  if (previous === digest) return { digest, previous };

  for (const { bytes } of [config, ...layers]) await pushBlob(repository, bytes);
  const put = await repository.send(`manifests/${tag}`, { method: "PUT", headers: { "content-type": MANIFEST }, body });
  if (put.status !== 201) throw repository.refusal(put, `push ${tag}`);
  if ((put.headers["docker-content-digest"] ?? digest) !== digest) {
    throw new LadingError("digest-mismatch", `${repository.name}: the registry changed the manifest of ${tag}`);
  }
  return { digest, previous };
}

async function pushBlob(repository: Repository, body: Buffer): Promise<void> {
  const digest = digestOf(body);
  if ((await repository.send(`blobs/${digest}`, { method: "HEAD" })).status === 200) return;
  const opened = await repository.send("blobs/uploads/", { method: "POST", body: "" });
  const { location } = opened.headers;
  if (opened.status !== 202 || !location || !URL.canParse(location, opened.url)) {
    throw repository.refusal(opened, "start an upload");
  }
  // The location's own query is the registry's state, and has to go back byte for byte.
  const { href, search } = new URL(location, opened.url);
  const address = `${href}${search ? "&" : "?"}digest=${encodeURIComponent(digest)}`;
  const headers = { "content-type": "application/octet-stream" };
  const closed = await repository.send(address, { method: "PUT", headers, body });
  if (closed.status !== 201) throw repository.refusal(closed, `upload ${digest}`);
}
