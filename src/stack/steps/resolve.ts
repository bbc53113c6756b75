import { cached } from "../../base/collections.js";
import type { ContentHistory, DesiredObject } from "../../install/model.js";
import { isSelected } from "../../install/model.js";
import { warn } from "../../install/object-errors.js";
import { findPlaceholders } from "../../manifest/placeholders.js";
import type { Component } from "../../project/component.js";
import { decodeComponent } from "../../project/component.js";
import { keepHelmRevisions } from "../../values/adopted-revision.js";
import type { NewValue } from "../../values/provider.js";
import type { Resolution } from "../../values/resolve.js";
import { resolveValues } from "../../values/resolve.js";
import type { Revision, StackContext } from "../api/stack.js";
import { ownerOf } from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { loadStoredComponent } from "../storage/components.js";
import { ifContentMissing } from "../storage/content.js";
import { readPendingValues } from "../storage/pending-values.js";
import { loadIndex, loadObjects } from "../storage/revision-content.js";
import type { RevisionContent, StoredObjects } from "../storage/revision-encoding.js";
import { describeNewValues } from "./lost-values.js";

const providerContext = (context: StackContext) => ({
  ...context,
  manager: ownerOf(context.name).manager,
  readPending: (operator: string) => readPendingValues(context, operator),
});

/** These objects of the content, with the placeholders of the operators in `only`, or of all, filled in. It writes nothing. */
export async function resolveContent(
  context: StackContext,
  { entries, desired, blobs }: RevisionContent,
  items: readonly DesiredObject[],
  only: readonly string[] | undefined,
): Promise<Resolution<DesiredObject>> {
  const components = await Promise.all(
    entries
      .filter(({ name, volatile }) => volatile && isSelected({ only }, name))
      .map(async ({ name, needs, component }) => {
        const bytes = blobs.get(component);
        return {
          name,
          needs,
          content: bytes ? decodeComponent(bytes, name) : await loadStoredComponent(context, component),
        };
      }),
  );
  const resolved = await resolveValues(providerContext(context), components, items);
  const installItems = desired.items.filter((item) => item.only === "install" && isSelected({ only }, item.operator));
  return keepHelmRevisions(providerContext(context), resolved, installItems);
}

const isDeleteHook = ({ hook }: DesiredObject) => hook?.phases.some((phase) => phase.endsWith("-delete"));

/** The component that gave the rendered objects with this digest, in the newest revision that has them. */
export async function appliedComponent(
  context: StackContext,
  revisions: readonly Revision[],
  digest: string,
): Promise<Component | undefined> {
  for (const revision of revisions.toReversed()) {
    const index = await loadIndex(context, revision).catch(ifContentMissing);
    const entry = index?.find(({ rendered }) => rendered === digest);
    if (entry) return loadStoredComponent(context, entry.component).catch(ifContentMissing);
  }
  return undefined;
}

/** What earlier runs applied, from the stored content. */
export function contentHistory(context: StackContext, { revisions, inventory }: StackRecords): ContentHistory {
  const loaded = new Map<string, Promise<StoredObjects | undefined>>();
  const load = (digest: string) =>
    cached(loaded, digest, () => loadObjects(context, digest, "").catch(ifContentMissing));

  return {
    objectsOf: async (digest) => (await load(digest))?.items ?? [],
    async deleteHooksOf(digest, operator) {
      const form = inventory.operators.get(operator)?.form ?? "upgrade";
      const items = (await load(digest))?.items
        .filter(({ only = form }) => only === form)
        .map((item) => ({ ...item, operator }));
      const hasPlaceholders = items?.some((item) => isDeleteHook(item) && findPlaceholders(item.object).length > 0);
      const content = hasPlaceholders ? await appliedComponent(context, revisions, digest) : undefined;
      if (!items || (hasPlaceholders && !content)) {
        warn(context, `the stored content of ${operator} is lost, so any delete hooks that it has are not run`);
        return [];
      }
      // Values are read from Secrets and ConfigMaps only. Other objects may be deleted already, which must not fail the run.
      const sources = items.filter((item) => isDeleteHook(item) || /^(Secret|ConfigMap)$/.test(item.ref.kind));
      const resolved = await resolveValues(
        providerContext(context),
        content ? [{ name: operator, needs: [], content }] : [],
        sources,
      );
      const hooks = resolved.items.filter(isDeleteHook);
      const isUsed = ({ objects }: NewValue) => hooks.some(({ id }) => objects.includes(id));
      const newValues = resolved.newValues.get(operator)?.filter(isUsed) ?? [];
      if (newValues.length > 0) warn(context, describeNewValues(operator, newValues));
      return hooks;
    },
  };
}
