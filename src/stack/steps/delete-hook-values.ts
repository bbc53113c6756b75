import type { DesiredObject } from "../../install/model.js";
import { findPlaceholders } from "../../manifest/placeholders.js";
import { fillVolatile } from "../../values/generated/provider.js";
import { readStack, type StackContext } from "../api/stack.js";
import { loadStoredComponent } from "../storage/components.js";
import { loadIndex } from "../storage/revision-content.js";

const isDeleteHook = ({ hook }: DesiredObject) => hook?.phases.some((phase) => phase.endsWith("-delete"));

/** The items of an operator that goes, by the digest of its content, with real values in its delete hooks. */
export async function fillDeleteHooks(
  context: StackContext,
  items: DesiredObject[],
  digest: string,
): Promise<DesiredObject[]> {
  const hook = items.find((item) => isDeleteHook(item) && findPlaceholders(item.object).length > 0);
  if (!hook) return items;
  for (const revision of (await readStack(context))?.status?.revisions?.toReversed() ?? []) {
    const entry = (await loadIndex(context, revision)).find(({ rendered }) => rendered === digest);
    if (!entry) continue;
    const components = [
      { name: hook.operator, needs: [], content: await loadStoredComponent(context, entry.component) },
    ];
    // Other objects may be gone already, and their absence must not stand in the way of finishing.
    const sources = items.filter((item) => isDeleteHook(item) || /^(Secret|ConfigMap)$/.test(item.ref.kind));
    return (await fillVolatile({
      ...context,
      stack: context.name,
      items: sources,
      components,
      persist: false,
    })) as DesiredObject[];
  }
  return items;
}
