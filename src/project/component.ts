import { createHash } from "node:crypto";
import { cached } from "../base/collections.js";
import { sha256 } from "../base/digest.js";
import { LadingError } from "../base/errors.js";
import { canonicalJson, formatPath, isRecord, numberAt, type Path, parseJson, textAt } from "../base/json.js";
import { refuseNewerFormat } from "../base/newer-format.js";
import type { KindInfo } from "../manifest/kinds.js";
import type { ChartNotes } from "../manifest/release-forms.js";
import { formOfFile } from "../manifest/release-forms.js";
import type { LockedCopy } from "./files/lock.js";
import { parseSources, type SecretSources } from "./secrets/sources.js";
import {
  CHART_FORMAT,
  formatVersionFor,
  NEWEST_FORMAT,
  SECRETS_FORMAT,
  SUPPLY_CHAIN_FORMAT,
} from "./settings/format-version.js";
import { publishedSettings, type Settings, settingsOf } from "./settings/settings.js";

/** One version of an operator: its manifests and its settings. A cluster and an artifact store it in this form. */
export interface Component extends Settings {
  formatVersion: number;
  version?: string | undefined;
  /** The manifests were rendered from a chart, so their Helm hooks are run. */
  hooks?: true | undefined;
  /** A chart's `NOTES.txt`. */
  notes?: ChartNotes | undefined;
  /** What Helm said, if the chart fails as an upgrade. */
  upgradeRefusal?: string | undefined;
  /** The versions of Kubernetes that the chart takes. */
  kubeVersion?: string | undefined;
  /** Captured kinds, by `Kind.group`. */
  kinds?: Record<string, KindInfo> | undefined;
  /** In order, each with LF line ends. */
  manifests: { name: string; text: string }[];
  /** Upstream's JSON Schema, as text. */
  schemas?: string | undefined;
  /** Where the values for its secrets' placeholders come from. */
  secrets?: SecretSources | undefined;
  /**
   * For a chart that generates values or takes secrets: its archive in base64, and the inputs to render it with, as
   * JSON text.
   */
  chart?: { archive: string; render: string } | undefined;
  /** Set by a rollback: the version whose CRDs these manifests hold, and the digest of the original component. */
  rolledBack?: { crdsOf?: string | undefined; digest: string } | undefined;
}

/** A component with the name and the `needs` that a project or a Stack gives it. */
export interface NamedComponent {
  name: string;
  needs: string[];
  content: Component;
  /** The folder of the manifests, for errors. */
  folder?: string | undefined;
}

const variables = new WeakMap<Component, Set<string>>();

/** Whether the substitution with this name may change the component's objects. */
export function mentionsVariable(component: Component, name: string): boolean {
  const namesIn = ({ text }: { text: string }) => [...text.matchAll(/\$\{#?(\w+)/g)].map(([, found = ""]) => found);
  const find = () => new Set(component.manifests.flatMap(namesIn));
  return component.substitute !== undefined && cached(variables, component, find).has(name);
}

/** The bytes that a component's digest is taken of. */
export function encodeComponent(component: Component): Buffer {
  return Buffer.from(canonicalJson(component));
}

const digests = new WeakMap<Component, string>();

/** The digest of `encodeComponent`'s bytes. It takes one manifest at a time, since together they can be very long. */
export function digestOfComponent(component: Component): string {
  return cached(digests, component, () => {
    const marker = crypto.randomUUID();
    const [head = "", tail = ""] = canonicalJson({ ...component, manifests: [marker] }).split(`"${marker}"`);
    const hash = createHash("sha256").update(head);
    for (const [index, manifest] of component.manifests.entries())
      hash.update(index > 0 ? "," : "").update(canonicalJson(manifest));
    return `sha256:${hash.update(tail).digest("hex")}`;
  });
}

const lockedDigests = new WeakMap<object, string>();

/** A manifest that holds no text: each use calls `read`. `digest` is what the lock records for its file. */
export function vendoredManifest(name: string, digest: string, read: () => string): Component["manifests"][number] {
  const manifest = {
    name,
    get text() {
      return read();
    },
  };
  lockedDigests.set(manifest, digest);
  return manifest;
}

/** Components with the same fingerprint are the same. Unlike the digest, it is known without reading a vendored file. */
export function fingerprintOfComponent(component: Component): string {
  const manifests = component.manifests.map((file) => [file.name, lockedDigests.get(file) ?? sha256(file.text)]);
  return sha256(canonicalJson({ ...component, manifests }));
}

/** The component with the texts of its manifests, if it reads or unpacks those whenever they are used. */
export function withTextsInMemory({ content, ...named }: NamedComponent): NamedComponent {
  return { ...named, content: { ...content, manifests: content.manifests.map((manifest) => ({ ...manifest })) } };
}

/** `origin` names the component in errors. */
export function decodeComponent(bytes: Buffer, origin: string): Component {
  let value: unknown;
  try {
    value = parseJson(bytes.toString());
  } catch {}
  const format = numberAt(value, "formatVersion") ?? 0;
  refuseNewerFormat(origin, format, NEWEST_FORMAT);
  const isManifest = (file: unknown) => textAt(file, "name") !== undefined && textAt(file, "text") !== undefined;
  if (format < 1 || !isRecord(value) || !Array.isArray(value.manifests) || !value.manifests.every(isManifest)) {
    throw new LadingError("invalid-component", `${origin} is not a Lading component`);
  }
  const settings = publishedSettings.safeParse(value);
  const secrets = value.secrets === undefined ? {} : { secrets: parseSources(value.secrets, origin) };
  if (settings.success) return { ...(value as unknown as Component), ...settings.data, ...secrets };
  throw new LadingError("invalid-component", `${origin} has invalid settings`, {
    details: settings.error.issues.map(({ path, message }) => `${formatPath(path as Path)}: ${message}`),
  });
}

/** What a component from an artifact or a package has beside its files. The lock keeps it as `resolved.settings`. */
type PublishedMetadata = Settings & Pick<Component, "hooks" | "kinds" | "upgradeRefusal" | "kubeVersion">;

export function encodePublished(published: PublishedMetadata): string {
  const { hooks, kinds, upgradeRefusal, kubeVersion } = published;
  return canonicalJson({ ...settingsOf(published), hooks, kinds, upgradeRefusal, kubeVersion });
}

export function publishedIn({ resolved }: LockedCopy): PublishedMetadata {
  return JSON.parse(resolved?.settings ?? "{}");
}

/** Whether the copy was rendered from a chart, here or by whoever published it. */
export const isChart = (locked: LockedCopy) =>
  locked.resolved?.helm !== undefined || publishedIn(locked).hooks === true;

export const hasTwoForms = (locked: LockedCopy) => isChart(locked) && locked.files.some(({ path }) => formOfFile(path));

/** The lowest version of a lock, or of a package, that can hold this copy. */
export function formatVersionOf(locked: LockedCopy): number {
  const published = publishedIn(locked);
  const { unrendered, ownNeeds } = locked.resolved ?? {};
  const isNew = unrendered || ownNeeds || hasTwoForms(locked) || locked.files.some(({ role }) => role === "notes");
  const hasSecrets = locked.files.some(({ role }) => role === "secrets");
  if (locked.images ?? locked.verified ?? locked.earlier)
    return Math.max(formatVersionFor(published), SUPPLY_CHAIN_FORMAT);
  return Math.max(formatVersionFor(published), hasSecrets ? SECRETS_FORMAT : isNew ? CHART_FORMAT : 1);
}
