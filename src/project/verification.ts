import { LadingError } from "../base/errors.js";
import { decodeText } from "../base/system/encoding.js";
import { describeSigner, type Trust } from "../tools/cosign.js";
import type { Verification } from "./config/supply-chain.js";
import { localFile, portablePath } from "./files/local-files.js";
import type { WrittenFile } from "./files/lock.js";
import { readBytes } from "./files/read.js";

/** The files that a `verify` names, as the lock records them. */
export function filesOf(dir: string, { key, keyring, trustedRoot }: Verification): WrittenFile[] {
  return [key, keyring, trustedRoot].flatMap((path) =>
    path ? localFile(path, readBytes(dir, portablePath(path))) : [],
  );
}

/** A `verify` for cosign, with its files read. */
export function readTrust(dir: string, policy: Verification): { trust: Trust; signer: string } {
  const { issuer, subject, transparencyLog = true } = policy;
  const [key, trustedRoot] = [policy.key, policy.trustedRoot].map(
    (path) => path && decodeText(readBytes(dir, portablePath(path)), path),
  );
  if (trustedRoot !== undefined && !trustedRoot.includes("application/vnd.dev.sigstore.trustedroot")) {
    throw new LadingError("invalid-config", "this is not a trusted root of Sigstore", {
      place: { file: policy.trustedRoot ?? "" },
      hint: "`cosign trusted-root create --with-default-services` prints the public one.",
    });
  }
  const trust = { key, issuer, subject, transparencyLog, trustedRoot };
  return { trust, signer: describeSigner(trust, policy.key) };
}
