import { tolerate } from "../../kube/api-error.js";
import { patchObject } from "../../kube/resources.js";
import type { Stack, StackContext } from "../api/stack.js";
import { RECORDS_MANAGER, readStack, stackAddress } from "../api/stack.js";

/**
 * A Stack that was restored with its status starts again at generation 1, while the status names the generation that the
 * old object had. That number may not go down, and once the generation reached it a new spec would look observed. So the
 * generation is raised past it, by writes that change nothing of what the spec means.
 */
export async function raiseGeneration({ cluster, name, signal }: StackContext): Promise<void> {
  let stack = await readStack({ cluster, name, signal });
  const observed = stack?.status?.observedRevisionGeneration ?? 0;
  while (stack && (stack.metadata.generation ?? 1) <= observed) {
    const { resourceVersion } = stack.metadata;
    // An absent `paused` and `false` mean the same. So do an absent `driftPolicy` and `Repair`.
    const { paused, driftPolicy } = stack.spec ?? {};
    const spec = paused
      ? { driftPolicy: driftPolicy === "Repair" ? null : (driftPolicy ?? "Repair") }
      : { paused: paused === false ? null : false };
    const patch = { metadata: { resourceVersion }, spec };
    const written = await patchObject(cluster, stackAddress(name), patch, { manager: RECORDS_MANAGER, signal }).catch(
      tolerate("conflict"),
    );
    if (written?.metadata.generation === stack.metadata.generation) return;
    stack = (written as Stack | undefined) ?? (await readStack({ cluster, name, signal }));
  }
}

export const isStatusAhead = (stack: Stack | undefined) =>
  (stack?.status?.observedRevisionGeneration ?? 0) > (stack?.metadata.generation ?? 1);
