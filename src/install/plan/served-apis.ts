import type { Discovery } from "../../kube/discovery.js";
import { parseApi } from "../../upgrade/requirements.js";

/** Whether the cluster serves an API that a rule names. */
export async function isInCluster(discovery: Discovery, api: string): Promise<boolean> {
  const { apiVersion, kind } = parseApi(api);
  return (await discovery.types(apiVersion)).some((type) => !kind || type.kind === kind);
}
