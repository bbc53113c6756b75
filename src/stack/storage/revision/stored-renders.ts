// An operator that a change leaves alone need not be rendered again: the current revision has its objects.

import { mapLimited } from "../../../base/async/concurrency.js";
import { sha256 } from "../../../base/digest.js";
import { codeOf } from "../../../base/errors.js";
import { canonicalJson, sameJson } from "../../../base/json.js";
import { VERSION } from "../../../base/version.js";
import type { NamedComponent } from "../../../project/component.js";
import type { RenderedObject } from "../../../render/model.js";
import { type Revision, type RevisionInputs, type StackContext, substitutionsOf } from "../../api/stack.js";
import { downloadContent, ifContentMissing } from "../content/chunks.js";
import { blobOfComponent } from "../content/component-blobs.js";
import { inStoredOrder, type StoredRender, type StoredRenders } from "./encoding.js";
import { decodeStored, loadIndex } from "./load.js";

/** A digest of all that an operator's own objects follow from. Another release of Lading may render them otherwise. */
export function sourceOfRender({ content }: NamedComponent, inputs: RevisionInputs): string {
  const substitutions = content.substitute ? substitutionsOf(inputs) : {};
  return sha256(canonicalJson([VERSION, blobOfComponent(content).digest, substitutions]));
}

/** What `revision` has stored of these components, as far as it was rendered from the same source. */
export async function findStoredRenders(
  context: StackContext,
  revision: Revision | undefined,
  components: readonly NamedComponent[],
  inputs: RevisionInputs,
): Promise<StoredRenders> {
  const entries = (revision && (await loadIndex(context, revision).catch(ifContentMissing))) ?? [];
  async function find(component: NamedComponent): Promise<[string, StoredRender] | undefined> {
    const { name, needs, content } = component;
    const entry = entries.find((one) => one.component === blobOfComponent(content).digest);
    const blob = entry && (await downloadContent(context, entry.rendered));
    if (!entry || blob?.source !== sourceOfRender(component, inputs)) return undefined;
    return [name, { ...decodeStored(context, blob, name), entry: { ...entry, name, needs }, blob }];
  }
  const found = await mapLimited(components, 16, (component) =>
    find(component).catch((error) => (codeOf(error) === "damaged-content" ? undefined : ifContentMissing(error))),
  );
  return new Map(found.filter((one) => one !== undefined));
}

/** The stored objects as they were before the operators were joined, but for the scopes that they got there. */
export function ownObjectsOf({ items }: StoredRender): RenderedObject[] {
  return items.flatMap(({ unresolved: _, ...item }) => (item.implied ? [] : item));
}

/** Whether joining the operators has given this one the very objects that are stored. */
export function isAsStored({ entry, items }: StoredRender, joined: readonly RenderedObject[]): boolean {
  const comparable = (all: readonly RenderedObject[]) =>
    inStoredOrder(all.filter(({ operator }) => operator === entry.name)).map(
      ({ object, hook, only, implied, unresolved }) => ({ object, hook, only, implied, unresolved }),
    );
  return sameJson(comparable(items), comparable(joined));
}
