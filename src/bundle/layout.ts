import { existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson, listAt, textAt, valueAt } from "../base/json.js";
import { LIMITS } from "../base/limits.js";
import { formatVersion } from "../manifest/image-name.js";
import type { TransferSource } from "../mirror/target.js";
import { describeTransfer, type Transfer } from "../mirror/transfers.js";
import { jsonIn } from "../oci/challenge.js";
import { DIGEST } from "../oci/reference.js";
import { type Crane, runCrane } from "../tools/crane.js";
import { digestOfFile } from "./archive.js";

/**
 * An OCI layout in a folder. crane reads and writes a layout's whole index, so each call gets a layout of its own in
 * `scratch`, which shares this one's blobs.
 */
export class ImageLayout {
  readonly #folder: string;
  readonly #scratch: string;

  constructor(folder: string, scratch: string) {
    this.#folder = folder;
    this.#scratch = scratch;
    mkdirSync(join(folder, "blobs"), { recursive: true });
  }

  /** Downloads a transfer's blobs, and gives its entry for the index. */
  async pull(crane: Crane, transfer: Transfer): Promise<unknown> {
    const { repository, digest } = transfer;
    const view = this.#view([]);
    await runCrane(
      crane,
      ["pull", "--format=oci", `${repository}@${digest}`, view],
      `download ${describeTransfer(transfer)}`,
    );
    const [entry] = listAt(jsonIn(readFileSync(join(view, "index.json"))), "manifests");
    return {
      ...(entry as object),
      annotations: { "org.opencontainers.image.ref.name": repository + formatVersion(transfer) },
    };
  }

  writeIndex(entries: readonly unknown[]): void {
    writeLayoutFiles(this.#folder, entries);
  }

  /** Pushes with crane from this layout. */
  asSource(crane: Crane): TransferSource {
    const entries = this.#entries();
    return {
      readManifest: async ({ digest }) => this.#manifest(digest),
      write: (transfer, target) => {
        const view = this.#view([entries.find((entry) => textAt(entry, "digest") === transfer.digest)]);
        return runCrane(crane, ["push", view, target], `push ${describeTransfer(transfer)}`);
      },
    };
  }

  /** The first of these manifests, or of the blobs that they refer to, that is missing or has other bytes. */
  async findFault(digests: readonly string[], signal: AbortSignal): Promise<string | undefined> {
    const entries = this.#entries();
    const unlisted = digests.find((digest) => !entries.some((entry) => textAt(entry, "digest") === digest));
    if (unlisted) return unlisted;
    const [manifests, blobs] = [new Set(digests), new Set<string>()];
    const digestsIn = (list: unknown[]) => list.map((one) => textAt(one, "digest") ?? "");
    // The loop also visits the manifests that it adds.
    for (const digest of manifests) {
      if (!(await this.#isIntact(digest, signal)) || statSync(this.#path(digest)).size > LIMITS.bundleListBytes)
        return digest;
      const manifest = this.#manifest(digest);
      for (const child of digestsIn(listAt(manifest, "manifests"))) manifests.add(child);
      for (const blob of digestsIn([valueAt(manifest, "config") ?? [], listAt(manifest, "layers")].flat()))
        blobs.add(blob);
    }
    for (const digest of blobs) if (!(await this.#isIntact(digest, signal))) return digest;
    return undefined;
  }

  async #isIntact(digest: string, signal: AbortSignal): Promise<boolean> {
    if (!DIGEST.test(digest) || !existsSync(this.#path(digest))) return false;
    return digest === (await digestOfFile(this.#path(digest), { algorithm: digest.slice(0, 6), signal }));
  }

  #path = (digest: string) => join(this.#folder, "blobs", digest.replace(":", "/"));

  #manifest = (digest: string) => jsonIn(readFileSync(this.#path(digest)));

  #entries(): unknown[] {
    const index = join(this.#folder, "index.json");
    const isThere = existsSync(index) && statSync(index).size <= LIMITS.bundleListBytes;
    return isThere ? listAt(jsonIn(readFileSync(index)), "manifests") : [];
  }

  #view(entries: readonly unknown[]): string {
    const view = mkdtempSync(join(this.#scratch, "layout-"));
    symlinkSync(join(this.#folder, "blobs"), join(view, "blobs"));
    writeLayoutFiles(view, entries);
    return view;
  }
}

function writeLayoutFiles(folder: string, manifests: readonly unknown[]): void {
  writeFileSync(join(folder, "oci-layout"), canonicalJson({ imageLayoutVersion: "1.0.0" }));
  const index = { schemaVersion: 2, mediaType: "application/vnd.oci.image.index.v1+json", manifests };
  writeFileSync(join(folder, "index.json"), canonicalJson(index));
}
