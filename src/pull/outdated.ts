import { mapLimited } from "../base/async/concurrency.js";
import { cached } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { textAt } from "../base/json.js";
import { isOlder, isUnorderedBuild, parseVersion } from "../base/semver.js";
import { listSome } from "../base/text.js";
import { environmentNames, type OperatorConfig, resolveConfig } from "../project/config/config.js";
import type { ConfigFile } from "../project/config/file.js";
import { listVersions, type VersionOptions } from "../sources/versions.js";

/** A version in `lading.yaml`: an operator's own, or an environment's for it. */
export interface Pin {
  operator: OperatorConfig;
  environment: string | undefined;
  version: string;
  hold: string | undefined;
}

export interface PinStatus {
  operator: string;
  /** Absent for the operator's own pin. */
  environment?: string | undefined;
  version: string;
  /** `unknown`: the source has no list of versions, or the pin is not semver. `failed`: upstream could not be asked. */
  status: "current" | "outdated" | "unknown" | "failed";
  /** Newest first. */
  newer: string[];
  hold?: string | undefined;
  error?: string | undefined;
}

const setsVersion = (file: ConfigFile, environment: string, name: string) =>
  textAt(file.raw.environments, environment, "operators", name, "version") !== undefined;

/** The versions that `environment` installs, or with none, those written under `operators`. */
export function pinsIn(file: ConfigFile, environment: string | undefined): Pin[] {
  const environments = environment === undefined ? environmentNames(file).map((name) => resolveConfig(file, name)) : [];
  const own = resolveConfig(file, environment).operators;
  const inherited = environments.flatMap((config) =>
    config.operators
      .filter(({ name }) => !setsVersion(file, config.environment ?? "", name))
      .map((operator) => ({ operator, where: config.environment })),
  );
  // An operator that only environments turn on still has its version under `operators`.
  const operators = new Map(
    [...own, ...inherited.map(({ operator }) => operator)].toReversed().map((o) => [o.name, o]),
  );
  return [...operators.values()].toSorted(byLine).flatMap((operator) => {
    const { version } = operator.releases[0];
    // Moving this pin would move an environment that follows it, so that one's hold counts too.
    const held = inherited.find((other) => other.operator.name === operator.name && other.operator.hold);
    const hold = operator.hold ?? (held && `${held.operator.hold} (in ${held.where})`);
    return version === undefined ? [] : [{ operator, environment, version, hold }];
  });
}

const byLine = (a: OperatorConfig, b: OperatorConfig) => (a.place.line ?? 0) - (b.place.line ?? 0);

/** The versions that `environment` writes itself. */
export function ownPinsIn(file: ConfigFile, environment: string | undefined): Pin[] {
  const isOwn = ({ operator }: Pin) => environment === undefined || setsVersion(file, environment, operator.name);
  return pinsIn(file, environment).filter(isOwn);
}

/** Asks upstream about each pin. A failure is reported for that pin alone. */
export function findNewer(pins: Pin[], options: VersionOptions): Promise<PinStatus[]> {
  const listings = new Map<string, Promise<string[] | undefined>>();
  return mapLimited(pins, 4, async ({ operator: { name, pattern }, environment, version, hold }) => {
    const pin = { operator: name, environment, version };
    const pinned = parseVersion(version);
    try {
      const listed = pinned && (await cached(listings, JSON.stringify(pattern), () => listVersions(pattern, options)));
      const newer = listed?.filter((other) => isOlder(version, other)) ?? [];
      const unordered = listed?.filter((other) => isUnorderedBuild(version, other)) ?? [];
      if (newer.length === 0 && unordered.length > 0) {
        const message = `${name}: Lading cannot tell whether other builds are newer than ${version}: ${listSome(unordered)}`;
        options.report?.({ type: "warning", message });
      }
      return { ...pin, status: !listed?.length ? "unknown" : newer.length > 0 ? "outdated" : "current", newer, hold };
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!(error instanceof LadingError)) throw error;
      return { ...pin, status: "failed", newer: [], hold, error: [error.message, error.hint].join("\n").trim() };
    }
  });
}
