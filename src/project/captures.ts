import { sortBy } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import type { Config } from "./config/config.js";
import { UNVERSIONED } from "./copies.js";
import type { Lock, LockedCapture } from "./files/lock.js";

/** Stands for an operator's name in the capture of the built-in kinds. No operator can be called this. */
export const BUILTIN = "_builtin";

export interface FoundCapture {
  /** An operator's name, or `BUILTIN`. */
  owner: string;
  capture: LockedCapture;
  /** What the owner is pinned to. Absent for the built-in kinds, if `kubernetes` is not set. */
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

/** The version of everything in `config` that can have a capture. */
export function capturablePins(config: Config): Map<string, string | undefined> {
  const operators = config.operators.map(({ name, releases }) => [name, releases[0].version ?? UNVERSIONED] as const);
  return new Map([...operators, [BUILTIN, config.kubernetes]]);
}

/** The capture that `config` uses for each owner: the one of its pinned version, or failing that a stale one. */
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

/** Says what is wrong and how to capture again, if the pin has moved since. */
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
