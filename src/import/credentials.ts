// Recognises a credential by its name or its form. It is a secret wherever it lands, also if the chart only hashes it.

import type { Path } from "../base/json.js";
import type { Span } from "../pull/check/held-text.js";

const NAME = "(?:password|passwd|passphrase|token|(?:api|secret|access|private|license)[-_]?key|client[-_]?secret)";

/** Under such a key, a value only says where a secret is. */
const REFERENCE = /existing|secretKeys|secretKeyRef|(Password|Token)SecretKey$/i;

/** The first group of each is the credential. */
const FORMS = [
  /:\/\/[^\s:@/]*:([^\s@/]+)@/dg,
  /\b(?:Bearer|Basic) ([\w.~+/=-]{12,})/dg,
  new RegExp(`^--?[\\w.-]*${NAME}=(.+)`, "dgi"),
  /(-----BEGIN [A-Z ]*PRIVATE KEY-----.+?-----END [A-Z ]*PRIVATE KEY-----)/dgs,
];

/** `variable` is the name of the environment variable whose value is at `path`. */
export function isCredentialAt(path: Path, variable: string | undefined): boolean {
  const isNamed = new RegExp(`${NAME}$`, "i").test(variable ?? `${path.at(-1)}`);
  return isNamed && !path.some((step) => REFERENCE.test(`${step}`));
}

/** A URL's password, the token of a header, the value of a flag such as `--api-key`, and private keys. */
export function credentialsIn(text: string): Span[] {
  return FORMS.flatMap((form) => [...text.matchAll(form)]).flatMap(({ 1: found = "", indices }) => {
    const [start = 0, end = 0] = indices?.[1] ?? [];
    // A variable, a template or a switch says only where the credential comes from.
    return /^(\$|\{\{|%|(true|false)$)/.test(found) ? [] : { start, end };
  });
}
