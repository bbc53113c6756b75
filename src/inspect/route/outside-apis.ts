// Whether an API that a rule requires is there without any operator of the project.

import { unique } from "../../base/collections.js";
import { isInCluster } from "../../install/plan/served-apis.js";
import { Discovery } from "../../kube/discovery.js";
import { NEWEST_KNOWN_MINOR } from "../../manifest/removed-apis.js";
import type { OperatorConfig } from "../../project/config/config.js";
import { builtinApis } from "../../sources/helm/apis.js";
import type { StackContext } from "../../stack/api/stack.js";
import type { OutsideApis } from "../../upgrade/group.js";
import { isProviderOf, requirementsOf } from "../../upgrade/requirements.js";

const requiredApis = (operators: readonly OperatorConfig[]) =>
  unique(operators.flatMap(({ upgrade }) => upgrade?.requires ?? []).flatMap(({ apis = [] }) => apis));

/** Kubernetes' own stable APIs are known for each of its versions. Any other is known only from a cluster. */
export async function outsideApis(
  operators: readonly OperatorConfig[],
  context: StackContext | undefined,
): Promise<OutsideApis> {
  const inCluster = new Map<string, boolean>();
  if (context) {
    const discovery = new Discovery(context.cluster, context.signal);
    for (const api of requiredApis(operators)) inCluster.set(api, await isInCluster(discovery, api));
  }
  const isBuiltIn = (api: string, kubernetes: string) =>
    builtinApis(kubernetes).some((known) => known === api || known.startsWith(`${api}/`));
  return (api, kubernetes) =>
    isBuiltIn(api, kubernetes) ||
    (inCluster.get(api) ?? (isBuiltIn(api, `1.${NEWEST_KNOWN_MINOR}`) ? false : undefined));
}

/** A warning for each required API that is neither known to be there nor defined by an operator on the route. */
export function assumedApiWarnings(
  ends: readonly { operator: OperatorConfig; version: string | undefined; kubernetes: string }[],
  defined: readonly string[],
  isOutside: OutsideApis,
): string[] {
  return ends.flatMap(({ operator: { name, upgrade }, version, kubernetes }) =>
    requirementsOf({ name, version, upgrade })
      .flatMap(({ apis = [] }) => apis)
      .filter((api) => isOutside(api, kubernetes) === undefined && !isProviderOf(api, defined))
      .map((api) => `${name} ${version} needs ${api}, which no operator here defines. No cluster was asked for it`),
  );
}
