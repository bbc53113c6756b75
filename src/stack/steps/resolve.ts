import { cached } from "../../base/collections.js";
import { warn } from "../../base/events.js";
import type { ContentHistory, DesiredObject } from "../../install/model.js";
import { type DesiredState, type InstallRequest, isSelected } from "../../install/model.js";
import type { Component } from "../../project/component.js";
import { keepHelmRevisions } from "../../values/adopted-revision.js";
import type { NewValue } from "../../values/provider.js";
import type { ResolvedValues } from "../../values/resolve.js";
import { hasPlaceholders, resolveValues } from "../../values/resolve.js";
import { SecretReader } from "../../values/secrets/reader.js";
import type { Revision, StackContext } from "../api/stack.js";
import { ownerOf, substitutionsOf } from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import { componentFrom, loadStoredComponent } from "../storage/content/component-blobs.js";
import { readPendingValues } from "../storage/pending-values.js";
import type { IndexEntry, RevisionContent, StoredObjects } from "../storage/revision/encoding.js";
import { loadIndex, loadIndexes, loadObjects } from "../storage/revision/load.js";
import { describeNewValues } from "./lost-values.js";
import { applySecretsOutcomes, type ResolvedSecrets, unreadError } from "./secrets.js";

function providerContext(
  context: StackContext,
  { entries, substitutions }: Pick<RevisionContent, "entries" | "substitutions">,
) {
  return {
    ...context,
    secrets: context.secrets ?? new SecretReader(),
    substitutions,
    releaseRevisionOf: (operator: string) => entries.find(({ name }) => name === operator)?.releaseRevision,
    manager: ownerOf(context.name).manager,
    readPending: (operator: string) => readPendingValues(context, operator),
  };
}

/**
 * `state`, which is the content in its chosen forms, with the placeholders of the selected operators filled in. It
 * writes nothing.
 */
export async function resolveContent(
  context: StackContext,
  content: RevisionContent,
  state: DesiredState,
  request: Pick<InstallRequest, "only" | "inventory">,
): Promise<ResolvedValues<DesiredObject> & ResolvedSecrets> {
  const { entries, desired, blobs } = content;
  const components = await Promise.all(
    entries
      .filter(({ name, volatile, secrets }) => (volatile || secrets) && isSelected(request, name))
      .map(async ({ name, needs, component }) => ({
        name,
        needs,
        content: await componentFrom(context, blobs, component, name),
      })),
  );
  const providers = providerContext(context, content);
  const resolved = await resolveValues(providers, components, state.items);
  const secrets = await applySecretsOutcomes({ ...state, items: resolved.items }, resolved.secrets, entries, request);
  const installItems = desired.items.filter((item) => item.only === "install" && isSelected(request, item.operator));
  const kept = await keepHelmRevisions(providers, { ...resolved, items: secrets.items }, installItems);
  // What was generated beside made-up values is only for the plan.
  const pending = new Map(
    [...kept.pending].filter(([name]) => !secrets.unread.some(({ operator }) => operator === name)),
  );
  return { ...secrets, ...kept, pending };
}

const isDeleteHook = ({ hook }: DesiredObject) => hook?.phases.some((phase) => phase.endsWith("-delete"));

/** The component that gave the rendered objects with this digest, in the newest revision that has them. */
export async function appliedComponent(
  context: StackContext,
  revisions: readonly Revision[],
  digest: string,
): Promise<{ content: Component; entry: IndexEntry; revision: Revision } | undefined> {
  for (const revision of revisions.toReversed()) {
    const index = await loadIndex(context, revision).catch(ifContentMissing);
    const entry = index?.find(({ rendered }) => rendered === digest);
    const content = entry && (await loadStoredComponent(context, entry.component).catch(ifContentMissing));
    if (entry) return content && { content, entry, revision };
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
    async upgradeRulesOf(operator, version) {
      const entries = (await loadIndexes(context, revisions)).flatMap((one) => one.entries ?? []);
      return entries.findLast((entry) => entry.name === operator && entry.version === version)?.upgrade;
    },
    async deleteHooksOf(digest, operator) {
      const form = inventory.operators.get(operator)?.form ?? "upgrade";
      const items = (await load(digest))?.items
        .filter(({ only = form }) => only === form)
        .map((item) => ({ ...item, operator }));
      const isFilledIn = items?.some((item) => isDeleteHook(item) && hasPlaceholders(item.object));
      const applied = isFilledIn ? await appliedComponent(context, revisions, digest) : undefined;
      if (!items || (isFilledIn && !applied)) {
        warn(context, `the stored content of ${operator} is lost, so any delete hooks that it has are not run`);
        return [];
      }
      // Values are read from Secrets and ConfigMaps only. Other objects may be deleted already, which must not fail the
      // run.
      const sources = items.filter((item) => isDeleteHook(item) || /^(Secret|ConfigMap)$/.test(item.ref.kind));
      const resolved = await resolveValues(
        providerContext(context, {
          entries: applied ? [{ ...applied.entry, name: operator }] : [],
          substitutions: substitutionsOf(applied?.revision),
        }),
        applied ? [{ name: operator, needs: [], content: applied.content }] : [],
        sources,
      );
      const hooks = resolved.items.filter(isDeleteHook);
      const secrets = resolved.secrets.get(operator);
      if (secrets && "unread" in secrets && hooks.some(({ unknownPaths }) => unknownPaths))
        throw unreadError(secrets.unread);
      const isUsed = ({ objects }: NewValue) => hooks.some(({ id }) => objects.includes(id));
      const newValues = resolved.newValues.get(operator)?.filter(isUsed) ?? [];
      if (newValues.length > 0) warn(context, describeNewValues(operator, newValues));
      return hooks;
    },
  };
}
