import { setImmediate } from "node:timers/promises";
import { mapLimited } from "../../base/async/concurrency.js";
import { isRecord, recordAt, sameJson, withValueAt } from "../../base/json.js";
import { fieldsOwnedBy, onlyFields } from "../../install/apply/field-sets.js";
import { crdAddress } from "../../install/crds.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import { hasFingerprint } from "../../install/inventory.js";
import type { DesiredObject } from "../../install/model.js";
import { PART_OF } from "../../install/ownership.js";
import { getObject } from "../../kube/resources.js";
import { createSchemaStore, withLazySchemas } from "../../manifest/lazy-schemas.js";
import { isCrd, type KubeObject } from "../../manifest/object.js";
import { parseKeepingExpressions } from "../../manifest/variables/substitute.js";
import { objectsIn, parseChunk } from "../../manifest/yaml/read.js";
import { splitDocuments } from "../../manifest/yaml/split.js";
import { writeYamlStream } from "../../manifest/yaml/yaml.js";
import type { Component, NamedComponent } from "../../project/component.js";
import { digestOfComponent } from "../../project/component.js";
import { ownerOf, type StackContext } from "../api/stack.js";
import { compressComponent } from "../storage/content/component-blobs.js";

/**
 * The components with their CRDs as they are in the cluster now. They are read from there and not from a revision,
 * since an upgrade that failed may have written some of its CRDs and not others. `items` are the components' rendered
 * objects.
 */
export async function withLiveCrds(
  context: StackContext,
  inventory: ReadonlyInventory,
  components: readonly NamedComponent[],
  items: readonly DesiredObject[],
  unmanaged: readonly string[],
  liveVersion: (operator: string) => string | undefined,
): Promise<NamedComponent[]> {
  const names = new Set(components.map(({ name }) => name));
  const old = new Map(
    items.filter(({ ref, operator }) => isCrd(ref) && names.has(operator)).map((item) => [item.id, item]),
  );
  const taken = new Set(items.map(({ id }) => id));
  const newer = [...inventory.entries].filter(
    ([id, entry]) => isCrd(entry.ref) && names.has(entry.operator) && !entry.kept && !taken.has(id),
  );
  const candidates = [...old, ...newer].filter(([, { ref }]) => !unmanaged.includes(ref.name));
  const schemas = createSchemaStore();
  const kept = await mapLimited(candidates, 8, async ([id, { ref, operator }]) => {
    const live = await getObject(context.cluster, crdAddress(ref.name), context);
    const entry = inventory.entries.get(id);
    const isAsOld =
      live && entry?.applied && old.get(id)?.digest.startsWith(entry.applied) && hasFingerprint(live, entry.seen);
    return live && entry && !isAsOld && !live.metadata.deletionTimestamp
      ? [{ operator, crd: withLazySchemas(asApplied(live, ownerOf(context.name).manager), schemas) }]
      : [];
  });
  const replaced = new Set(kept.flat().map(({ crd }) => crd.metadata.name));
  return mapLimited(components, 1, async (component) => {
    // The previous operator's texts and schemas are held by weak references until the event loop has turned.
    await setImmediate();
    const { name, content } = component;
    const own = kept.flat().flatMap(({ operator, crd }) => (operator === name ? crd : []));
    const manifests = replaceCrds(content, replaced, own, "crds-kept-by-rollback.yaml");
    if (own.length === 0 && sameJson(manifests, content.manifests)) return component;
    const rolledBack = { crdsOf: liveVersion(name), digest: content.rolledBack?.digest ?? digestOfComponent(content) };
    return { ...component, content: await compressComponent({ ...content, manifests, rolledBack }) };
  });
}

/**
 * A component's manifests without the CRDs in `names`, and with `crds`, which are rendered already, as one more file.
 */
export function replaceCrds(
  content: Component,
  names: ReadonlySet<string | undefined>,
  crds: readonly KubeObject[],
  file: string,
): Component["manifests"] {
  const text = writeYamlStream(crds);
  const others = content.manifests.flatMap((part) => {
    const rest = without(names, part, content);
    return rest || !part.text ? { ...part, text: rest } : [];
  });
  return text
    ? [...others, { name: file, text: content.substitute ? text.replaceAll("${", () => "$${") : text }]
    : others;
}

/** The manifest whose apply would leave a live CRD, and the fields that we own in it, exactly as they are. */
function asApplied(live: KubeObject, manager: string): KubeObject {
  const owned = onlyFields(
    live,
    fieldsOwnedBy(live, (entry) => entry.manager === manager),
  );
  const { group, scope, names, versions } = recordAt(live, "spec");
  const metadata = withValueAt(
    { ...recordAt(owned, "metadata"), name: live.metadata.name },
    ["labels", PART_OF],
    undefined,
  );
  return {
    apiVersion: live.apiVersion,
    kind: live.kind,
    metadata,
    spec: { group, scope, names, versions, ...recordAt(owned, "spec") },
  };
}

/** A manifest file without the CRDs of these names. Every other document keeps its text. */
function without(
  names: ReadonlySet<string | undefined>,
  { name, text }: Component["manifests"][number],
  { substitute }: Component,
): string {
  if (!text.includes("CustomResourceDefinition")) return text;
  let isChanged = false;
  const documents = splitDocuments(text, name).flatMap((chunk) => {
    const place = { file: name, line: chunk.line };
    const value = chunk.text.includes("CustomResourceDefinition")
      ? (substitute ? parseKeepingExpressions : parseChunk)(chunk, place)
      : null;
    const objects = isRecord(value) ? objectsIn(value, place) : [];
    const rest = objects.filter((object) => !isCrd(object) || !names.has(object.metadata.name));
    isChanged ||= rest.length < objects.length;
    if (rest.length < objects.length) return rest.length > 0 ? writeYamlStream(rest) : [];
    return chunk.text.endsWith("\n") ? chunk.text : `${chunk.text}\n`;
  });
  return isChanged ? documents.join("---\n") : text;
}
