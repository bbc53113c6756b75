import type { DesiredObject } from "../../install/model.js";
import type { NamedComponent } from "../../project/component.js";
import type { Stack, StackContext } from "../api/stack.js";
import type { StackRecords } from "../records/read.js";
import { type ListedComponent, loadSpecComponents } from "../storage/components.js";
import { withTodaysSecrets } from "./keep-secrets.js";

type Records = StackRecords & { stack: Stack };

/**
 * Old components as a rollback installs them: with today's secrets, and with the CRDs that the cluster has now.
 * `running` are the components that they replace, and `items` are their rendered objects and those of all that stay.
 */
export async function restoreComponents(
  context: StackContext,
  records: Records,
  running: readonly ListedComponent[],
  old: readonly NamedComponent[],
  items: readonly DesiredObject[],
): Promise<NamedComponent[]> {
  const loaded = await loadRunning(context, records.stack, running);
  return withCrdsKept(
    context,
    records,
    loaded,
    await withTodaysSecrets(context, records.revisions, loaded, old),
    items,
  );
}

/** None if their content is lost, which must not stop a rollback. */
export const loadRunning = (context: StackContext, stack: Stack, running: readonly ListedComponent[]) =>
  loadSpecComponents(context, stack, running).catch((): NamedComponent[] => []);

export async function withCrdsKept(
  context: StackContext,
  { stack, inventory }: Records,
  running: readonly NamedComponent[],
  old: readonly NamedComponent[],
  items: readonly DesiredObject[],
): Promise<NamedComponent[]> {
  const liveVersion = (operator: string) => {
    const content = running.find(({ name }) => name === operator)?.content;
    return content?.rolledBack?.crdsOf ?? content?.version;
  };
  const { withLiveCrds } = await import("./keep-crds.js");
  const unmanaged = stack.spec?.unmanagedCustomResourceDefinitions ?? [];
  const components = await withLiveCrds(context, inventory, old, items, unmanaged, liveVersion);
  if (components.some((component, index) => component !== old[index])) {
    context.report({
      type: "note",
      message: "A rollback leaves CRDs as they are, since an older schema could lose stored fields.",
    });
  }
  return components;
}
