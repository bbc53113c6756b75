import { mapLimited } from "../../base/async/concurrency.js";
import { sortBy } from "../../base/collections.js";
import { warn } from "../../base/events.js";
import { sameJson } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { isNamedSecret } from "../../manifest/secrets/secret-placeholders.js";
import type { NamedComponent } from "../../project/component.js";
import { hasSource, mergeSources, onlySources, type SecretSources } from "../../project/secrets/sources.js";
import type { Revision, StackContext } from "../api/stack.js";
import { ifContentMissing } from "../storage/content/chunks.js";
import { loadStoredComponent } from "../storage/content/component-blobs.js";
import type { IndexEntry } from "../storage/revision/encoding.js";
import { loadIndex } from "../storage/revision/load.js";

/**
 * The components with today's sources for their secrets, so that a revoked token does not come back. `running` are the
 * spec's components. A secret that those no longer have is taken from the newest revision that has it, with a warning.
 */
export function withTodaysSecrets(
  context: StackContext,
  revisions: readonly Revision[],
  running: readonly NamedComponent[],
  components: readonly NamedComponent[],
): Promise<NamedComponent[]> {
  return mapLimited(components, 4, async (component) => {
    const { name, content } = component;
    if (!content.secrets) return component;
    const names = Object.keys(content.secrets.sources);
    const lackedBy = (secrets: SecretSources | undefined) => names.filter((one) => !hasSource(secrets?.sources[one]));

    let secrets = sourcesFor(component, running);
    const dropped = lackedBy(secrets);
    for (const revision of revisions.toReversed()) {
      if (lackedBy(secrets).length === 0) break;
      secrets = mergeSources(sourcesFor(component, await componentsWithSecrets(context, revision)), secrets);
    }
    if (dropped.length > 0)
      warn(
        context,
        `${name}: the Stack no longer has the secrets ${listSome(dropped)}, so each goes back with the last value that it had`,
      );
    const kept = mergeSources(content.secrets, secrets);
    return sameJson(kept, content.secrets) ? component : { ...component, content: { ...content, secrets: kept } };
  });
}

/** The sources that `others` have for a component's secrets. Its own operator's win. */
export function sourcesFor(
  { name, content }: NamedComponent,
  others: readonly NamedComponent[],
): SecretSources | undefined {
  const names = Object.keys(content.secrets?.sources ?? {});
  // A named secret is the same in every operator. The name of an encrypted value has a meaning only within its own.
  return mergeSources(
    ...sortBy(others, (other) => `${other.name === name}`).map(
      ({ name: owner, content: { secrets } }) =>
        secrets && onlySources(secrets, owner === name ? names : names.filter(isNamedSecret)),
    ),
  );
}

export async function componentsWithSecrets(context: StackContext, revision: Revision): Promise<NamedComponent[]> {
  const entries = (await loadIndex(context, revision).catch(ifContentMissing)) ?? [];
  const loaded = await mapLimited(
    entries.filter(({ secrets }) => secrets),
    4,
    async ({ name, needs, component }) => {
      const content = await loadStoredComponent(context, component).catch(ifContentMissing);
      return content ? [{ name, needs, content }] : [];
    },
  );
  return loaded.flat();
}

/**
 * The revisions that differ from `current` in more than their secrets. Going back to any other would change nothing.
 */
export async function withoutRotations(
  context: StackContext,
  revisions: readonly Revision[],
  current: Revision | undefined,
): Promise<Revision[]> {
  const indexOf = (revision: Revision) => loadIndex(context, revision).catch(ifContentMissing);
  const now = current && (await indexOf(current));
  if (!now?.some(({ secrets }) => secrets)) return [...revisions];
  const objectsIn = (entries: readonly IndexEntry[] | undefined) =>
    entries?.map(({ rendered, needs }) => [rendered, needs]);
  const indexes = await mapLimited(revisions, 4, indexOf);
  return revisions.filter((_, at) => !sameJson(objectsIn(indexes[at]), objectsIn(now)));
}
