import { retry } from "../../base/async/retry.js";
import { isApiError } from "../../kube/api-error.js";
import { patchObject } from "../../kube/resources.js";
import type { Stack, StackContext } from "./stack.js";
import { RECORDS_MANAGER, readStack, stackAddress } from "./stack.js";

/** Holds a Stack with `deletionPolicy: Delete` until its objects are removed. */
const FINALIZER = "lading.dev/uninstall";

export const hasFinalizer = ({ metadata }: Stack) => metadata.finalizers?.includes(FINALIZER) ?? false;

/** Puts the finalizer on or takes it off. Gives the Stack as it then is, if it still exists. */
export async function setFinalizer(context: StackContext, isWanted: boolean): Promise<Stack | undefined> {
  const { cluster, name, signal } = context;
  async function attempt(): Promise<Stack | undefined> {
    const stack = await readStack(context);
    if (!stack || hasFinalizer(stack) === isWanted) return stack;
    const { resourceVersion, finalizers = [] } = stack.metadata;
    const others = finalizers.filter((finalizer) => finalizer !== FINALIZER);
    const metadata = { resourceVersion, finalizers: isWanted ? [...others, FINALIZER] : others };
    return (await patchObject(
      cluster,
      stackAddress(name),
      { metadata },
      { manager: RECORDS_MANAGER, signal },
    )) as Stack;
  }
  return retry(attempt, { when: (error) => isApiError(error, "conflict", "not-found"), signal, firstDelay: 5 });
}
