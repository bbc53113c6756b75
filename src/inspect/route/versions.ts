import { existsSync, readdirSync } from "node:fs";
import { posix, resolve } from "node:path";
import { compareVersions, isOlder, parseVersion } from "../../base/semver.js";
import { literalPattern } from "../../base/text.js";
import type { OperatorConfig, Source } from "../../project/config/config.js";
import { portablePath } from "../../project/files/local-files.js";
import { missingRulesWarning, rulesWith } from "../../pull/next-step.js";
import { whyNotAllowed } from "../../pull/update-policy.js";
import { type ListedVersion, undated } from "../../sources/listed-version.js";
import { listVersions, type VersionOptions } from "../../sources/versions.js";
import type { RouteOperator } from "../../upgrade/candidates.js";

export interface AvailableVersions extends Pick<RouteOperator, "version" | "newer" | "upgrade" | "listedKubeVersions"> {
  /** Why it has not all of upstream's newer versions to choose from. */
  heldBack: string | undefined;
  warnings: string[];
}

/** The versions that an operator may go to: upstream's, those that are vendored, and those beside a local source. */
export async function availableVersions(operator: OperatorConfig, options: VersionOptions): Promise<AvailableVersions> {
  const { name, pattern, releases, update, hold } = operator;
  const { version } = releases[0];
  const warnings = [missingRulesWarning(operator) ?? []].flat();
  const fixed = { version, newer: [], upgrade: operator.upgrade, heldBack: hold && `it is on hold: ${hold}`, warnings };
  if (version === undefined || hold !== undefined) return fixed;
  const upstream =
    parseVersion(version) && ((await listVersions(pattern, options)) ?? localVersions(options.dir, pattern));
  if (!upstream && releases.length === 1)
    return {
      ...fixed,
      warnings: [
        ...warnings,
        `${name} stays at ${version}, since Lading cannot tell which versions are newer. Those in \`alsoVendor\` would count`,
      ],
    };

  const all = [...undated(releases.flatMap((release) => release.version ?? [])), ...(upstream ?? [])];
  const listed = [...new Map(all.map((one) => [one.version.replace(/^v/, ""), one])).values()];
  const newer = listed.filter((other) => isOlder(version, other.version)).sort(oldestFirst);
  const refusals = newer.map((other) => whyNotAllowed(update, version, other, Date.now()));
  return {
    version,
    newer: newer.flatMap((other, at) => (refusals[at] ? [] : other.version)),
    upgrade: rulesWith(operator, listed),
    listedKubeVersions: new Map(newer.map((other) => [other.version, other.kubeVersion])),
    heldBack: refusals[refusals.lastIndexOf(undefined) + 1],
    warnings,
  };
}

function oldestFirst(...both: [ListedVersion, ListedVersion]): number {
  const [a, b] = both.map(({ version }) => parseVersion(version));
  return a && b ? compareVersions(a, b) : 0;
}

/** For a path with `{version}` in it: the versions that the files or folders in its place have. */
function localVersions(dir: string, pattern: Source): ListedVersion[] | undefined {
  const paths =
    pattern.type === "path"
      ? pattern.paths
      : pattern.type === "kustomize"
        ? [pattern.path]
        : pattern.type === "helm" && !pattern.repo
          ? [pattern.chart]
          : [];
  const [, folder = "", before = "", after = ""] =
    /^(.*?\/)??([^/]*)\{version\}([^/]*)/.exec(portablePath(paths.find((path) => path.includes("{version}")) ?? "")) ??
    [];
  if (!paths.some((path) => path.includes("{version}")) || !existsSync(resolve(dir, folder))) return undefined;
  const name = new RegExp(`^${literalPattern(before)}(.+)${literalPattern(after)}$`);
  const found = readdirSync(resolve(dir, posix.normalize(folder))).flatMap((entry) => name.exec(entry)?.[1] ?? []);
  const isWhole = (version: string) =>
    paths.every((path) => existsSync(resolve(dir, portablePath(path.replaceAll("{version}", version)))));
  return undated(found.filter((version) => parseVersion(version)?.prerelease.length === 0 && isWhole(version)));
}
