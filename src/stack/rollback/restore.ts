import type { DesiredObject } from "../../install/model.js";
import type { NamedComponent } from "../../project/component.js";
import type { Stack, StackContext } from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { type ListedComponent, loadSpecComponent } from "../storage/components.js";
import { withTodaysSecrets } from "./keep-secrets.js";

/**
 * Old components as a rollback installs them: with today's secrets, and with the CRDs that the cluster has now. `running`
 * are the components that they replace, and `items` are their rendered objects and those of all that stay.
 */
export async function restoreComponents(
  context: StackContext,
  { stack, revisions, inventory }: StackRecords & { stack: Stack },
  running: readonly ListedComponent[],
  old: readonly NamedComponent[],
  items: readonly DesiredObject[],
): Promise<NamedComponent[]> {
  const loaded = await Promise.all(running.map((entry) => loadSpecComponent(context, stack, entry))).catch(() => []);
  const liveVersion = (operator: string) => {
    const content = loaded.find(({ name }) => name === operator)?.content;
    return content?.rolledBack?.crdsOf ?? content?.version;
  };
  const { withLiveCrds } = await import("./keep-crds.js");
  const rekeyed = await withTodaysSecrets(context, revisions, loaded, old);
  const unmanaged = stack.spec?.unmanagedCustomResourceDefinitions ?? [];
  const components = await withLiveCrds(context, inventory, rekeyed, items, unmanaged, liveVersion);
  if (components.some((component, index) => component !== rekeyed[index])) {
    context.report({
      type: "note",
      message: "A rollback leaves CRDs as they are, since an older schema could lose stored fields.",
    });
  }
  return components;
}
