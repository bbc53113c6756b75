import { cached, compareText, groupBy, sortBy } from "../../base/collections.js";
import { digestOf, sha256 } from "../../base/digest.js";
import { LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { canonicalJson, numberAt, parseJson } from "../../base/json.js";
import type { DesiredObject, DesiredOperator, DesiredState } from "../../install/model.js";
import { hookOf } from "../../manifest/hooks.js";
import { idOf, type KubeObject, refOf } from "../../manifest/object.js";
import { encodeComponent, type NamedComponent } from "../../project/component.js";
import type { IgnoredFields } from "../../render/model.js";
import {
  newerFormatError,
  type Revision,
  type RevisionInputs,
  type StackContext,
  substitutionsOf,
} from "../api/stack.js";
import { type Blobs, loadContent } from "./content.js";

const FORMAT = 1;

/** One operator of a revision, in the order of the revision's components. */
export interface IndexEntry {
  name: string;
  version?: string | undefined;
  needs: string[];
  /** The digests of its rendered objects, and of the component that they came from. */
  rendered: string;
  component: string;
  /** Some of its values are made at install time. */
  volatile?: true | undefined;
}

interface StoredObjects {
  namespace: string;
  ignoreFields: IgnoredFields[];
  items: { digest: string; object: KubeObject; hook?: true; implied?: true; unresolved?: true }[];
}

/** What a revision installs. */
export interface RevisionContent {
  contentID: string;
  target: DesiredState;
  entries: IndexEntry[];
  /** The digest of `entries` as they are stored. */
  index: string;
  /** All of it, to be stored. It is empty if this was read from the cluster. */
  blobs: Blobs;
}

const encodings = new WeakMap<object, { bytes: Buffer; digest: string }>();

export function encoded({ content }: Pick<NamedComponent, "content">): { bytes: Buffer; digest: string } {
  const bytes = encodings.get(content)?.bytes ?? encodeComponent(content);
  const encoding = encodings.get(content) ?? { bytes, digest: digestOf(bytes) };
  encodings.set(content, encoding);
  return encoding;
}

/** Renders components into a revision's content. It depends on nothing but its arguments. */
export async function renderRevision(
  components: readonly NamedComponent[],
  inputs: RevisionInputs,
  report: Report,
): Promise<RevisionContent> {
  const { renderComponents } = await import("../../render/pipeline.js");
  const rendering = renderComponents(neededFirst(components), { substitutions: substitutionsOf(inputs), report });
  const holders = components.flatMap(({ name, content }) => (content.rolledBack ? name : []));
  const items =
    holders.length > 0
      ? (await import("../../render/transforms/fit-to-kept-crds.js")).fitToKeptCrds(rendering.items, holders, report)
      : rendering.items;
  const byOperator = groupBy(items, (item) => item.operator);
  const blobs: Blobs = new Map();
  const parts = components.map((component) => {
    const { name, needs, content } = component;
    const settings = { namespace: content.namespace ?? "default", ignoreFields: content.ignoreFields ?? [] };
    // An object's text is made once, for its own digest and for the stored whole.
    const written = sortBy(byOperator.get(name) ?? [], (item) => `${item.id} ${item.hook?.phases}`).map((item) => {
      const json = canonicalJson(item.object);
      const wanted: DesiredObject = { ...item, digest: sha256(json) };
      const facts = canonicalJson({
        digest: wanted.digest,
        hook: item.hook && true,
        implied: item.implied,
        unresolved: item.unresolved,
      });
      return { wanted, text: `${facts.slice(0, -1)},"object":${json}}` };
    });
    const head = canonicalJson({ formatVersion: FORMAT, ...settings }).slice(0, -1);
    const bytes = Buffer.from(`${head},"items":[${written.map(({ text }) => text).join(",")}]}`);
    const entry: IndexEntry = {
      name,
      version: content.version,
      needs,
      rendered: digestOf(bytes),
      component: encoded(component).digest,
      volatile: content.chart && true,
    };
    blobs.set(entry.rendered, bytes).set(entry.component, encoded(component).bytes);
    return { entry, settings, items: written.map(({ wanted }) => wanted) };
  });
  const entries = parts.map(({ entry }) => entry);
  const index = Buffer.from(canonicalJson({ formatVersion: FORMAT, operators: entries }));
  blobs.set(digestOf(index), index);
  return assemble(parts, inputs, digestOf(index), blobs);
}

/** An object that two operators ship is the first one's, and the one that is needed must have it in time. */
function neededFirst(components: readonly NamedComponent[]): NamedComponent[] {
  const seen = new Set<NamedComponent>();
  const visit = (component: NamedComponent): NamedComponent[] => {
    if (seen.has(component)) return [];
    seen.add(component);
    return [...components.filter(({ name }) => component.needs.includes(name)).flatMap(visit), component];
  };
  return components.flatMap(visit);
}

interface Part {
  entry: IndexEntry;
  settings: Omit<StoredObjects, "items">;
  items: DesiredObject[];
}

function assemble(parts: readonly Part[], inputs: RevisionInputs, index: string, blobs: Blobs): RevisionContent {
  const entries = parts.map(({ entry }) => entry);
  const unmanaged = (inputs.unmanagedCustomResourceDefinitions ?? []).toSorted(compareText);
  const digests = new Map(entries.map(({ name, rendered }) => [name, rendered]));
  // Operators are known here by their content, so that renaming or reordering them changes nothing.
  const order = entries.map(({ rendered, needs }) =>
    [rendered, ...needs.map((name) => digests.get(name) ?? name).sort(compareText)].join(" "),
  );
  const operators = parts.map(
    ({ entry: { name, version, needs, rendered }, settings }): DesiredOperator => ({
      name,
      version,
      needs,
      digest: rendered,
      settings,
      ...settings,
    }),
  );
  const contentID = sha256(canonicalJson({ operators: order.sort(compareText), unmanaged }));
  return {
    contentID,
    entries,
    index,
    blobs,
    target: { operators, items: parts.flatMap(({ items }) => items), unmanaged },
  };
}

async function loadJson<T>(context: StackContext, digest: string): Promise<T> {
  const value = parseJson((await loadContent(context, digest)).toString());
  const format = numberAt(value, "formatVersion") ?? 0;
  if (format > FORMAT) throw newerFormatError(`the stored content of the Stack ${context.name}`, format);
  return value as T;
}

const indexes = new WeakMap<StackContext["cluster"], Map<string, IndexEntry[]>>();
const MOST_REMEMBERED = 4096;

/** An index never changes, so each is read once. */
export async function loadIndex(context: StackContext, { name, index }: Revision): Promise<IndexEntry[]> {
  if (!index) throw new LadingError("missing-content", `revision ${name} has no stored content`);
  const known = indexes.get(context.cluster) ?? new Map<string, IndexEntry[]>();
  indexes.set(context.cluster, known);
  if (known.size > MOST_REMEMBERED) known.clear();
  const entries = known.get(index) ?? (await loadJson<{ operators: IndexEntry[] }>(context, index)).operators;
  return cached(known, index, () => entries);
}

export async function loadObjects(
  context: StackContext,
  digest: string,
  operator: string,
): Promise<Omit<Part, "entry">> {
  const { namespace, ignoreFields, items } = await loadJson<StoredObjects>(context, digest);
  const toWanted = ({ hook, ...item }: StoredObjects["items"][number]): DesiredObject => {
    const ref = refOf(item.object);
    return { ...item, ref, id: idOf(ref), operator, hook: hook && hookOf(item.object) };
  };
  return { settings: { namespace, ignoreFields }, items: items.map(toWanted) };
}

/** A revision's content as it was stored, without rendering anything. */
export async function loadRevision(context: StackContext, revision: Revision): Promise<RevisionContent> {
  const entries = await loadIndex(context, revision);
  const parts = await Promise.all(
    entries.map(async (entry) => ({ entry, ...(await loadObjects(context, entry.rendered, entry.name)) })),
  );
  return assemble(parts, revision, revision.index ?? "", new Map());
}
