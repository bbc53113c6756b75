import { mapLimited } from "../base/async/concurrency.js";
import { cached } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { isOlder, isUnorderedBuild, parseVersion } from "../base/semver.js";
import { listSome } from "../base/text.js";
import {
  environmentNames,
  type OperatorConfig,
  resolveConfig,
  scopeSetting,
  scopesFor,
} from "../project/config/config.js";
import type { ConfigFile } from "../project/config/file.js";
import type { ListedVersion } from "../sources/listed-version.js";
import { listVersions, type VersionOptions } from "../sources/versions.js";
import { whyNotAllowed } from "./update-policy.js";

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
  /** The newest of them that the `update` policy allows. */
  allowed?: string | undefined;
  /** Why the policy rules out the next version after that. */
  heldBack?: string | undefined;
  hold?: string | undefined;
  error?: string | undefined;
}

/** The environment whose pin this one has: itself, one that it extends, or none. */
export const pinOwnerFor = (file: ConfigFile, environment: string | undefined, name: string) =>
  scopeSetting(file, environment, "operators", name, "version").environment;

/** The versions that `environment` installs, or with none, those written under `operators`. */
export function pinsIn(file: ConfigFile, environment: string | undefined): Pin[] {
  const own = resolveConfig(file, environment).operators;
  const inherited = environmentNames(file).flatMap((where) => {
    const chain = scopesFor(file, where).map((scope) => scope.environment);
    const at = where === environment ? -1 : chain.indexOf(environment);
    const follows = ({ name }: OperatorConfig) => chain.indexOf(pinOwnerFor(file, where, name)) <= at;
    return resolveConfig(file, where)
      .operators.filter(follows)
      .map((operator) => ({ operator, where }));
  });
  // An operator that only environments turn on still has its version under `operators`.
  const operators = new Map(
    [...own, ...(environment === undefined ? inherited : []).map(({ operator }) => operator)]
      .toReversed()
      .map((o) => [o.name, o]),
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
  const isOwn = ({ operator }: Pin) =>
    environment === undefined || pinOwnerFor(file, environment, operator.name) === environment;
  return pinsIn(file, environment).filter(isOwn);
}

/** Asks upstream about each pin. A failure is reported for that pin alone. */
export function findNewer(pins: Pin[], options: VersionOptions): Promise<PinStatus[]> {
  const listings = new Map<string, Promise<ListedVersion[] | undefined>>();
  return mapLimited(pins, 4, async ({ operator: { name, pattern, update }, environment, version, hold }) => {
    const pin = { operator: name, environment, version };
    const pinned = parseVersion(version);
    try {
      const listed = pinned && (await cached(listings, JSON.stringify(pattern), () => listVersions(pattern, options)));
      const candidates = listed?.filter((other) => isOlder(version, other.version)) ?? [];
      const newer = candidates.map((other) => other.version);
      const unordered =
        listed?.flatMap((other) => (isUnorderedBuild(version, other.version) ? other.version : [])) ?? [];
      if (newer.length === 0 && unordered.length > 0) {
        const message = `${name}: Lading cannot tell whether other builds are newer than ${version}: ${listSome(unordered)}`;
        options.report?.({ type: "warning", message });
      }
      const refusals = candidates.map((other) => whyNotAllowed(update, version, other, Date.now()));
      const at = refusals.indexOf(undefined);
      if (update.minimumAge && candidates[at] && candidates[at].published === undefined) {
        const message = `${name}: upstream gives no date for ${newer[at]}, so \`minimumAge\` does not hold it back`;
        options.report?.({ type: "warning", message });
      }
      const status = !listed?.length ? "unknown" : newer.length > 0 ? "outdated" : "current";
      return {
        ...pin,
        status,
        newer,
        allowed: newer[at],
        heldBack: at === -1 ? refusals.at(-1) : refusals[at - 1],
        hold,
      };
    } catch (error) {
      options.signal?.throwIfAborted();
      if (!(error instanceof LadingError)) throw error;
      return { ...pin, status: "failed", newer: [], hold, error: [error.message, error.hint].join("\n").trim() };
    }
  });
}
