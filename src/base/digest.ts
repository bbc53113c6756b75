import { createHash } from "node:crypto";

/** The SHA-256 of text or bytes, in hexadecimal. */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A digest as OCI and the Stack write it. */
export const digestOf = (bytes: Uint8Array) => `sha256:${sha256(bytes)}`;
