import { formatPath, recordAt } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import type { Lock, LockedCopy } from "../../project/files/lock.js";
import { differingPaths } from "../check/check.js";

const NEW_RENDERER = "charts are now also rendered as upgrades, with their notes, and are told of more APIs";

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
  if (!old?.resolved?.helm || !now.resolved?.helm) return undefined;
  const isFromFirstRelease = old === copies[key] && old.resolved.renderer !== now.resolved.renderer;
  if (content(old) === content(now))
    return isFromFirstRelease ? `${operator} ${key} was rendered again, to the same files: ${NEW_RENDERER}` : undefined;
  // Another chart version is expected to differ, so it is mentioned only if Helm has changed too.
  if (old !== copies[key] && old.resolved.helm === now.resolved.helm) return undefined;
  const digests = ({ localFiles = [] }: LockedCopy) =>
    Object.fromEntries(localFiles.map((one) => [one.path, one.sha256]));
  const causes = [
    ...(old.resolved.helm === now.resolved.helm ? [] : [`Helm (${old.resolved.helm} to ${now.resolved.helm})`]),
    ...differingPaths(old.inputs, now.inputs, []).map((path) => formatPath(path).replace(/^source/, "helm")),
    ...(old.resolved.chart === now.resolved.chart ? [] : ["the chart"]),
    ...(isFromFirstRelease ? [`Lading itself (${NEW_RENDERER})`] : []),
    ...(isFromFirstRelease || old.resolved.apis === now.resolved.apis
      ? []
      : ["the APIs of the operators that it needs"]),
    ...(isFromFirstRelease || old.resolved.variables === now.resolved.variables ? [] : ["substitute"]),
    ...(old.resolved.secrets === now.resolved.secrets ? [] : ["secrets"]),
    ...differingPaths(digests(old), digests(now), []).map(([path]) => String(path)),
  ];
  const why =
    causes.length > 0 ? `what changed: ${listSome(causes, 8)}` : "no input changed, so the chart is not reproducible";
  return `${operator} ${key} renders differently now; ${why}`;
}
