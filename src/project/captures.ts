import { sortBy } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import type { Config } from "./config/config.js";
import { UNVERSIONED } from "./copies.js";
import type { Lock, LockedCapture } from "./files/lock.js";

/** The owner of the capture of the built-in kinds. It is not a valid name for an operator. */
export const BUILTIN = "_builtin";

export interface FoundCapture {
  /** An operator's name, or `BUILTIN`. */
  owner: string;
  capture: LockedCapture;
  /** The version that the owner is pinned to. Absent for the built-in kinds if `kubernetes` is not set. */
  pin: string | undefined;
}

export function captureKey(owner: string, pin: string | undefined): string {
  return `${owner}/${pin ?? "unpinned"}`;
}

/** No version starts with `_`, so this is never the folder of a vendored copy. */
export function captureFolder({ vendorDir }: Config, key: string): string {
  return `${vendorDir}/${key.replace("/", "/_captured/")}`;
}

export function captureOwnerOf(key: string): string {
  return key.split("/")[0] ?? key;
}

/** The pinned version of each possible owner of a capture: the operators, and the built-in kinds. */
export function capturablePins(config: Config): Map<string, string | undefined> {
  const operators = config.operators.map(({ name, releases }) => [name, releases[0].version ?? UNVERSIONED] as const);
  return new Map([...operators, [BUILTIN, config.kubernetes]]);
}

/** The capture that `config` uses for each owner: the one of its pinned version, or else a stale one. */
export function capturesFor(config: Config, lock: Lock | undefined): FoundCapture[] {
  return [...capturablePins(config)].flatMap(([owner, pin]) => {
    const own = sortBy(Object.entries(lock?.captures ?? {}), ([key]) => key).filter(
      ([key]) => captureOwnerOf(key) === owner,
    );
    const exact = own.find(([key]) => key === captureKey(owner, pin)) ?? own.find(([, { version }]) => version === pin);
    const capture = (exact ?? own.at(-1))?.[1];
    return capture ? [{ owner, capture, pin }] : [];
  });
}

/** An error that says how to capture again, if the capture is from another version than the pinned one. */
export function staleCapture({ owner, capture, pin }: FoundCapture, environment?: string): LadingError | undefined {
  if (pin === undefined || pin === capture.version) return undefined;
  const name = owner === BUILTIN ? "Kubernetes" : owner;
  const what = owner === BUILTIN ? ["--builtin"] : [owner, ...capture.groups.map((group) => `--group ${group}`)];
  const command = ["lading capture", ...what, ...(environment ? [`--env ${environment}`] : [])].join(" ");
  const cause = `the capture of ${name} is from ${capture.version}, but ${environment ?? "the project"} pins ${pin}`;
  return new LadingError("stale-capture", `${cause}: run \`${command}\` on a cluster that has ${pin}`);
}

/** A CRD is always called `<plural>.<group>`. */
export function groupOfCrd(name: string): string {
  return name.slice(name.indexOf(".") + 1);
}
