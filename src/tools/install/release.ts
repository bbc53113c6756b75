import { mkdirSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { sha256 } from "../../base/digest.js";
import { LadingError, messageOf } from "../../base/errors.js";
import { decodeText } from "../../base/system/encoding.js";
import { download } from "../../http/download.js";
import { readArchive } from "../archive.js";
import { type Platform, PROGRAMS } from "../catalog.js";
import { manualInstallHint } from "./hints.js";
import type { Installation } from "./installation.js";

/** Downloads the official build into `<prefix>/bin`, if it has the published checksum. */
export async function installRelease(prefix: string, platform: Platform, installation: Installation): Promise<void> {
  const { name, version, signal, report } = installation;
  const release = PROGRAMS[name].release(version, platform);
  const url = mirrored(release.url);
  const get = (address: string) =>
    download(address, { signal }).catch((cause) => {
      signal?.throwIfAborted();
      throw new LadingError("program-unavailable", `cannot download ${name} ${version}: ${messageOf(cause)}`, {
        cause,
        hint: `Check the version and the network, or set LADING_MIRROR. ${manualInstallHint(name)}`,
      });
    });

  report?.({ type: "note", message: `Downloading ${name} ${version} from ${new URL(url).host}` });
  const checksums = await get(mirrored(release.checksums));
  const expected = checksumOf(posix.basename(url), decodeText(checksums.bytes, release.checksums));
  const { bytes } = await get(url);
  if (sha256(bytes) !== expected) {
    throw new LadingError("checksum-mismatch", `${release.url} does not have its published checksum`, {
      details: [`expected ${expected ?? "a line for it in the list of checksums"}`, `received ${sha256(bytes)}`],
      hint: "Nothing was installed. Try again, and check any proxy or mirror on the way.",
    });
  }
  const program = release.member ? readArchive(bytes, release.url, release.member).get(release.member) : bytes;
  if (!program) throw new LadingError("invalid-archive", `${release.url} does not hold ${release.member}`);
  mkdirSync(join(prefix, "bin"), { recursive: true });
  writeFileSync(join(prefix, "bin", name), program, { mode: 0o755 });
}

/** A mirror has each file under its original host and path. */
function mirrored(url: string): string {
  const mirror = process.env.LADING_MIRROR;
  if (!mirror) return url;
  if (!/^https?:\/\//.test(mirror) || !URL.canParse(mirror)) {
    throw new LadingError("usage", "LADING_MIRROR is not an http or https URL");
  }
  return `${mirror.replace(/\/+$/, "")}/${url.slice("https://".length)}`;
}

/** Reads the output of `sha256sum`, or a file that holds only a sum. */
function checksumOf(file: string, list: string): string | undefined {
  const lines = list.matchAll(/^([\da-f]{64})(?:[ \t]+\*?(\S+))?\s*$/gim);
  return [...lines].find(([, , named]) => !named || posix.basename(named) === file)?.[1]?.toLowerCase();
}
