import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

/** A certificate and its key, in PEM. */
interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  cert: string;
  /** A certificate for a client named `subject`, such as `CN=admin, O=admins`, and for a server at `hosts`. */
  issue(subject: string, hosts?: readonly string[]): Promise<Identity>;
}

// An elliptic-curve key takes a millisecond to generate, and an RSA key takes hundreds.
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

const newKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);

/** A new certificate authority, whose key never leaves memory. */
export async function createAuthority(name: string): Promise<Authority> {
  const common = {
    notBefore: new Date(Date.now() - DAY),
    notAfter: new Date(Date.now() + 365 * DAY),
    signingAlgorithm: ALGORITHM,
  };
  const keys = await newKeys();
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: `CN=${name}`,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return {
    cert: `${root.toString("pem")}\n`,
    async issue(subject, hosts = []) {
      const { publicKey, privateKey } = await newKeys();
      const names = hosts.map((value) => ({ type: isIP(value) ? ("ip" as const) : ("dns" as const), value }));
      const cert = await x509.X509CertificateGenerator.create({
        ...common,
        subject,
        issuer: root.subject,
        publicKey,
        signingKey: keys.privateKey,
        extensions: [
          new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
          new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
          ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
        ],
      });
      const key = KeyObject.from(privateKey).export({ type: "sec1", format: "pem" });
      return { cert: `${cert.toString("pem")}\n`, key: key.toString() };
    },
  };
}
