import { mkdirSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { sha256 } from "../base/digest.js";
import { decodeText } from "../base/encoding.js";
import { LadingError, messageOf } from "../base/errors.js";
import { download } from "../http/download.js";
import { readArchive } from "./archive.js";
import { type Platform, PROGRAMS, settingFor } from "./catalog.js";
import type { Installation } from "./installation.js";

/** Puts the maker's own build into `<prefix>/bin`, if it has the checksum that they published. */
export async function installRelease(prefix: string, platform: Platform, installation: Installation): Promise<void> {
  const { name, version, signal, report } = installation;
  const release = PROGRAMS[name].release(version, platform);
  const url = mirrored(release.url);
  const get = (address: string) =>
    download(address, { signal }).catch((cause) => {
      signal?.throwIfAborted();
      throw new LadingError("program-unavailable", `cannot download ${name} ${version}: ${messageOf(cause)}`, {
        cause,
        hint: `Check the version, set LADING_MIRROR, or name the program's file in ${settingFor(name)}.`,
      });
    });

  report?.({ type: "note", message: `Downloading ${name} ${version} from ${new URL(url).host}` });
  const checksums = await get(mirrored(release.checksums));
  const expected = checksumOf(posix.basename(url), decodeText(checksums.bytes, release.checksums));
  const { bytes } = await get(url);
  if (sha256(bytes) !== expected) {
    throw new LadingError("checksum-mismatch", `${release.url} does not have the checksum that its makers published`, {
      details: [`expected ${expected ?? "a line for it in their list"}`, `received ${sha256(bytes)}`],
      hint: "Nothing was installed. Try again, and check any proxy or mirror on the way.",
    });
  }
  const program = release.member ? readArchive(bytes, release.url, release.member).get(release.member) : bytes;
  if (!program) throw new LadingError("invalid-archive", `${release.url} does not hold ${release.member}`);
  mkdirSync(join(prefix, "bin"), { recursive: true });
  writeFileSync(join(prefix, "bin", name), program, { mode: 0o755 });
}

/** A mirror has each file under its maker's host and path. */
function mirrored(url: string): string {
  const mirror = process.env.LADING_MIRROR;
  if (!mirror) return url;
  if (!/^https?:\/\//.test(mirror) || !URL.canParse(mirror)) {
    throw new LadingError("usage", "LADING_MIRROR is not an http or https URL");
  }
  return `${mirror.replace(/\/+$/, "")}/${url.slice("https://".length)}`;
}

/** Reads the output of `sha256sum`, or a sum that stands alone. */
function checksumOf(file: string, list: string): string | undefined {
  const lines = list.matchAll(/^([\da-f]{64})(?:[ \t]+\*?(\S+))?\s*$/gim);
  return [...lines].find(([, , named]) => !named || posix.basename(named) === file)?.[1]?.toLowerCase();
}
