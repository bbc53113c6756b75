import { LadingError } from "../base/errors.js";
import { canonicalJson, isRecord, listAt, numberAt, parseJson, textAt } from "../base/json.js";
import type { KindInfo } from "../manifest/kinds.js";
import type { Exemptions } from "../manifest/substitute.js";
import type { IgnoredFields } from "../render/model.js";

export const COMPONENT_FORMAT = 1;

/** One operator version, complete in itself. It has this one format in the cluster and in an OCI profile. */
export interface Component {
  formatVersion: typeof COMPONENT_FORMAT;
  version?: string | undefined;
  namespace?: string | undefined;
  /** Present if variables are filled in. */
  substitute?: Exemptions | undefined;
  ignoreFields?: IgnoredFields[] | undefined;
  /** The manifests were rendered from a chart, so their hook annotations count. */
  hooks?: true | undefined;
  /** Captured kinds, by `Kind.group`. */
  kinds?: Record<string, KindInfo> | undefined;
  /** In order, each with LF line ends. */
  manifests: { name: string; text: string }[];
  /** Upstream's JSON Schema, as text. */
  schemas?: string | undefined;
  /** A volatile chart: its archive in base64, and as text what it is rendered with. */
  chart?: { archive: string; render: string } | undefined;
  /** Set by a rollback: the version whose CRDs these manifests hold, and the digest of the component as it was. */
  rolledBack?: { crdsOf?: string | undefined; digest: string } | undefined;
}

/** A component in its place in a Stack. */
export interface NamedComponent {
  name: string;
  needs: string[];
  content: Component;
  /** Where the manifests are, for errors. */
  folder?: string | undefined;
}

/** The bytes that a component's digest is taken of. */
export function encodeComponent(component: Component): Buffer {
  return Buffer.from(canonicalJson(component));
}

export function decodeComponent(bytes: Buffer, origin: string): Component {
  let value: unknown;
  try {
    value = parseJson(bytes.toString());
  } catch {}
  const format = numberAt(value, "formatVersion") ?? 0;
  if (format > COMPONENT_FORMAT) {
    throw new LadingError("newer-format", `${origin} has format ${format}, newer than this Lading reads`, {
      hint: "Upgrade Lading. Nothing was changed.",
    });
  }
  const isPart = (part: unknown) => textAt(part, "name") !== undefined && textAt(part, "text") !== undefined;
  if (format < 1 || !isRecord(value) || !Array.isArray(value.manifests) || !listAt(value, "manifests").every(isPart)) {
    throw new LadingError("invalid-component", `${origin} is not a Lading component`);
  }
  return value as unknown as Component;
}
