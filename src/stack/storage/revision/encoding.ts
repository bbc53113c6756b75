// The stored form of a revision's content: for each operator its component and its rendered objects, and one index.

import { compareText, groupBy, sortBy, weakly } from "../../../base/collections.js";
import { sha256 } from "../../../base/digest.js";
import { canonicalJson, numberAt, parseJson } from "../../../base/json.js";
import { refuseNewerFormat } from "../../../base/newer-format.js";
import type { DesiredObject, DesiredState } from "../../../install/model.js";
import { hookOf } from "../../../manifest/hooks.js";
import { canonicalBytes, parseWithLazySchemas } from "../../../manifest/lazy-schemas.js";
import type { KubeObject } from "../../../manifest/object.js";
import type { ReleaseForm } from "../../../manifest/release-forms.js";
import type { Component, NamedComponent } from "../../../project/component.js";
import { CHART_FORMAT, formatVersionFor, NEWEST_FORMAT } from "../../../project/settings/format-version.js";
import { type InstallSettings, installSettingsOf, type ReadinessRule } from "../../../project/settings/settings.js";
import type { UpgradeRules } from "../../../project/settings/upgrade.js";
import { identify, type RenderedObject, type RenderedOperator, type Rendering } from "../../../render/model.js";
import type { RevisionInputs } from "../../api/stack.js";
import { substitutionsOf } from "../../api/stack.js";
import { afterCompressionBacklog, type Blobs, type ContentBlob, createBlob } from "../content/blob.js";
import { blobOfComponent } from "../content/component-blobs.js";

/** One operator in a revision's index. The entries are in the order of the revision's components. */
export interface IndexEntry {
  name: string;
  version?: string | undefined;
  needs: string[];
  /** The digest of its rendered objects. */
  rendered: string;
  /** The digest of the component that they were rendered from. */
  component: string;
  /** Some of its values are generated at install time. */
  volatile?: true | undefined;
  /** If it has secrets: a digest of their ciphertext and references, and of the chart that they are given to. */
  secrets?: string | undefined;
  /** If it has secrets: what its upgrade form has for `.Release.Revision`. */
  releaseRevision?: number | undefined;
  /** Its component has a chart's notes. */
  hasNotes?: true | undefined;
  /** A copy of its setting, so that its health can be followed without loading its objects. */
  readiness?: ReadinessRule[] | undefined;
  /** Copies from its component. They are no part of the content's ID, so editing a rule makes no revision. */
  upgrade?: UpgradeRules | undefined;
  kubeVersion?: string | undefined;
}

/** What is stored under an index entry's `rendered` digest. */
export interface StoredObjects {
  settings: InstallSettings;
  /** Those of both forms, if its chart has two. */
  items: DesiredObject[];
}

/** One operator's part of a revision. */
export interface StoredRender extends StoredObjects {
  entry: IndexEntry;
  blob: ContentBlob;
}

/** By the operator's name. */
export type StoredRenders = ReadonlyMap<string, StoredRender>;

/** What a revision installs. */
export interface RevisionContent {
  contentID: string;
  desired: DesiredState;
  entries: IndexEntry[];
  substitutions: Readonly<Record<string, string>>;
  /** The digest of the stored index. */
  index: string;
  /** Everything that must be stored. It is empty if this was read from the cluster. */
  blobs: Blobs;
}

interface Reuse {
  /** These operators are not encoded again. */
  stored: StoredRenders;
  /** The source to record for an operator's objects, if a later run may reuse them. */
  sourceOf(component: NamedComponent): string | undefined;
}

/** `rendering` is what the render pipeline made of `components`. */
export async function encodeRevision(
  components: readonly NamedComponent[],
  rendering: Rendering,
  inputs: RevisionInputs,
  { stored, sourceOf }: Reuse,
): Promise<RevisionContent> {
  const itemsByOperator = groupBy([...rendering.items, ...rendering.upgradeItems], ({ operator }) => operator);
  function encodeOperator(operator: RenderedOperator, component: NamedComponent): StoredRender {
    const { name, settings } = operator;
    const { bytes, ...objects } = encodeObjects(installSettingsOf(settings), itemsByOperator.get(name) ?? []);
    const blob = createBlob(bytes, sourceOf(component));
    return { ...objects, entry: entryFor(operator, component.content, blob.digest), blob };
  }
  const operators: StoredRender[] = [];
  for (const [position, operator] of rendering.operators.entries()) {
    const encode = () => encodeOperator(operator, components[position] as NamedComponent);
    operators.push(stored.get(operator.name) ?? (await afterCompressionBacklog(encode)));
  }
  // The index has the version of its newest component, so an older release stops before it writes over the revision.
  const formatVersion = Math.max(1, ...components.map(({ content }) => content.formatVersion));
  const entries = operators.map(({ entry }) => entry);
  const index = createBlob(Buffer.from(canonicalJson({ formatVersion, operators: entries })));
  const all = [
    ...operators.map(({ blob }) => blob),
    ...components.map(({ content }) => blobOfComponent(content)),
    index,
  ];
  const blobs = new Map(all.map((blob) => [blob.digest, blob]));
  return { ...describeContent(operators, inputs), index: index.digest, blobs };
}

function entryFor(operator: RenderedOperator, component: Component, rendered: string): IndexEntry {
  const { name, version, needs, settings, releaseRevision } = operator;
  return {
    name,
    version,
    needs,
    rendered,
    component: blobOfComponent(component).digest,
    volatile: component.chart && true,
    secrets: digestOfSecrets(component),
    releaseRevision: component.secrets && releaseRevision,
    hasNotes: component.notes && true,
    readiness: settings.readiness,
    upgrade: component.upgrade,
    kubeVersion: component.kubeVersion,
  };
}

export function digestOfSecrets({ secrets, chart }: Component): string | undefined {
  return secrets && sha256(canonicalJson([secrets, chart ?? null]));
}

export const inStoredOrder = (items: readonly RenderedObject[]) =>
  sortBy(items, ({ id, hook, only }) => `${id} ${hook?.phases}${only ?? ""}`);

/** The JSON is joined from pieces, so that each object is serialized once for both its own digest and the whole. */
function encodeObjects(settings: InstallSettings, items: readonly RenderedObject[]): StoredObjects & { bytes: Buffer } {
  const serialized = inStoredOrder(items).map((item, at) => {
    const json = canonicalBytes(item.object);
    const digest = sha256(json);
    const { hook, implied, only, unresolved } = item;
    const head = canonicalJson({ digest, hook: hook && true, implied, only, unresolved }).slice(0, -1);
    const pieces = [Buffer.from(`${at > 0 ? "," : ""}${head},"object":`), json, Buffer.from("}")];
    return { item: { ...item, digest }, pieces };
  });
  const formatVersion = Math.max(formatVersionFor(settings), items.some(({ only }) => only) ? CHART_FORMAT : 1);
  const head = Buffer.from(`${canonicalJson({ formatVersion, ...settings }).slice(0, -1)},"items":[`);
  const bytes = Buffer.concat([head, ...serialized.flatMap(({ pieces }) => pieces), Buffer.from("]}")]);
  return { settings, items: serialized.map(({ item }) => item), bytes };
}

/**
 * `unpack` gives the stored bytes, and is called again if a CRD's schema is read. `origin` names them in errors.
 */
export function decodeObjects(unpack: () => Buffer, operator: string, origin: string): StoredObjects {
  type Item = {
    digest: string;
    object: KubeObject;
    hook?: true;
    implied?: true;
    only?: ReleaseForm;
    unresolved?: true;
  };
  const value = parseWithLazySchemas(unpack(), weakly(unpack));
  const stored = ofKnownFormat<InstallSettings & { items: Item[] }>(value, origin);
  return {
    settings: installSettingsOf(stored),
    items: stored.items.map(({ hook, object, ...rest }) => ({
      ...rest,
      ...identify(object),
      operator,
      hook: hook && hookOf(object),
    })),
  };
}

export function decodeIndex(bytes: Buffer, origin: string): IndexEntry[] {
  return ofKnownFormat<{ operators: IndexEntry[] }>(parseJson(bytes.toString()), origin).operators;
}

function ofKnownFormat<T>(value: unknown, origin: string): T {
  refuseNewerFormat(origin, numberAt(value, "formatVersion"), NEWEST_FORMAT);
  return value as T;
}

/** The part of a revision's content that is the same whether it was just encoded or read back. */
export function describeContent(
  operators: readonly (StoredObjects & { entry: IndexEntry })[],
  inputs: RevisionInputs,
): Pick<RevisionContent, "contentID" | "desired" | "entries" | "substitutions"> {
  const entries = operators.map(({ entry }) => entry);
  const unmanaged = (inputs.unmanagedCustomResourceDefinitions ?? []).toSorted(compareText);
  const all = operators.flatMap(({ items }) => items);
  const desired: DesiredState = {
    operators: operators.map(({ entry: { name, version, needs, rendered, upgrade, kubeVersion }, settings }) => ({
      name,
      version,
      needs,
      digest: rendered,
      upgrade,
      kubeVersion,
      settings,
    })),
    items: all.filter(({ only }) => only !== "upgrade"),
    upgradeItems: all.filter(({ only }) => only === "upgrade"),
    unmanaged,
  };
  return { contentID: contentIdOf(entries, unmanaged), desired, entries, substitutions: substitutionsOf(inputs) };
}

/** Operators are identified by the digest of their objects, so renaming or reordering them keeps the ID. */
function contentIdOf(entries: readonly IndexEntry[], unmanaged: readonly string[]): string {
  const digests = new Map(entries.map(({ name, rendered }) => [name, rendered]));
  const operators = entries.map(({ rendered, secrets, needs }) =>
    [
      secrets ? `${rendered}+${secrets}` : rendered,
      ...needs.map((name) => digests.get(name) ?? name).sort(compareText),
    ].join(" "),
  );
  return sha256(canonicalJson({ operators: operators.sort(compareText), unmanaged }));
}
