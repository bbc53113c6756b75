import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { LadingError, messageOf } from "../base/errors.js";

/**
 * The CAs to trust for upstream hosts and proxies, in PEM, or `undefined` for Node's own. Node reads
 * `NODE_EXTRA_CA_CERTS` by itself, but not `SSL_CERT_FILE`, which Helm and curl follow.
 */
export function trustedCertificates(): string | undefined {
  if (!process.env.SSL_CERT_FILE) return undefined;
  const extra = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map((variable) => {
    const file = process.env[variable];
    try {
      return file ? readFileSync(file, "utf8") : "";
    } catch (cause) {
      throw new LadingError("unreadable-file", `${variable} cannot be read: ${messageOf(cause)}`, { cause });
    }
  });
  return [...rootCertificates, ...extra].join("\n");
}
