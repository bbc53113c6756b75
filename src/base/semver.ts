import type SemVer from "semver/classes/semver.js";
import parse from "semver/functions/parse.js";

/** Reads `v1.2.3`, `1.2` and the like. A lone number is more likely a commit or a build, and has no order. */
export function parseVersion(text: string): SemVer | undefined {
  const [, numbers, patch = ".0", rest = ""] = /^v?(\d+\.\d+)(\.\d+)?([-+].+)?$/.exec(text) ?? [];
  return parse(`${numbers}${patch}${rest}`, { loose: true }) ?? undefined;
}

/** `1.34` of `1.34.3`. */
export function minorOf(version: string): string {
  return version.split(".", 2).join(".");
}

export function isOlder(version: string, other: string): boolean {
  const [a, b] = [parseVersion(version), parseVersion(other)];
  return a !== undefined && b !== undefined && a.compare(b) < 0;
}
