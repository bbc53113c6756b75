// What decides a chart's render beside the `inputs` that the lock records. The lock has these under `resolved`.

import { sha256 } from "../../base/digest.js";
import { canonicalJson } from "../../base/json.js";
import type { LockedCopy } from "../../project/files/lock.js";

export interface RenderConditions {
  /** Raised whenever a release of Lading renders charts in a new way. The first release did not record it. */
  renderer: string;
  /** For a chart that reads `.Capabilities.APIVersions`: a digest of the APIs of the operators that it needs. */
  apis?: string;
  /** For a chart with a `${…}` in its values: `literal` without `substitute`, or else a digest of the values that were tried. */
  variables?: string;
}

export const digestOfApis = (apis: readonly string[]) => sha256(apis.join(" ")).slice(0, 16);

export function renderConditions(
  neededApis: readonly string[] | undefined,
  hasVariables: boolean,
  bindings: unknown[] | undefined,
): RenderConditions {
  return {
    renderer: "2",
    ...(neededApis && { apis: digestOfApis(neededApis) }),
    ...(hasVariables && { variables: bindings ? sha256(canonicalJson(bindings)).slice(0, 16) : "literal" }),
  };
}

export function hasConditions({ resolved = {} }: LockedCopy, { renderer, apis, variables }: RenderConditions): boolean {
  return resolved.renderer === renderer && resolved.apis === apis && resolved.variables === variables;
}
