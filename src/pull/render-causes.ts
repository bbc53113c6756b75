import { formatPath, recordAt } from "../base/json.js";
import { listSome } from "../base/text.js";
import type { Lock, LockedCopy } from "../project/files/lock.js";
import { FIRST_REVISED_MINOR, minorNumberOf } from "../sources/helm/apis.js";
import { differingPaths } from "./check.js";

/** Why a chart's vendored bytes differ from those that the lock had, if they do. Helm's version is easy to overlook. */
export function explainNewRender(
  lock: Lock | undefined,
  operator: string,
  key: string,
  now: LockedCopy,
): string | undefined {
  const copies = recordAt(lock?.operators, operator) as Record<string, LockedCopy>;
  const old = copies[key] ?? Object.values(copies).at(-1);
  const content = ({ files }: LockedCopy) => files.map(({ sha256 }) => sha256).join();
  if (!old?.resolved?.helm || !now.resolved?.helm || content(old) === content(now)) return undefined;
  // Another chart version is expected to differ, so it is mentioned only if Helm has changed too.
  if (old !== copies[key] && old.resolved.helm === now.resolved.helm) return undefined;
  const digests = ({ localFiles = [] }: LockedCopy) =>
    Object.fromEntries(localFiles.map((one) => [one.path, one.sha256]));
  const causes = [
    ...(old.resolved.helm === now.resolved.helm ? [] : [`Helm (${old.resolved.helm} to ${now.resolved.helm})`]),
    ...differingPaths(old.inputs, now.inputs, []).map((path) => formatPath(path).replace(/^source/, "helm")),
    ...(old.resolved.chart === now.resolved.chart ? [] : ["the chart"]),
    ...differingPaths(digests(old), digests(now), []).map(([path]) => String(path)),
  ];
  const why = causes.length > 0 ? `what changed: ${listSome(causes, 8)}` : explainSameInputs(now.resolved.kubernetes);
  return `${operator} ${key} renders differently now; ${why}`;
}

/** The lock does not record which built-in APIs a chart was told of, so a change in that list cannot be ruled out. */
function explainSameInputs(kubernetes = ""): string {
  return minorNumberOf(kubernetes) >= FIRST_REVISED_MINOR
    ? `no input changed. If Lading 0.1 vendored it, the likely cause is that charts are now told of more built-in APIs of Kubernetes ${kubernetes}`
    : "no input changed, so the chart is not reproducible";
}
