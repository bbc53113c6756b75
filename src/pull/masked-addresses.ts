// The lock records an address without its login, and without query values that look like credentials. A masked part may
// still select the content, as in `?key=a.yaml`, so two addresses that look the same in the lock can differ.
import { scryptSync } from "node:crypto";
import { groupBy, unique } from "../base/collections.js";
import { sameJson } from "../base/json.js";
import { withoutCredentials } from "../http/address.js";
import type { ConfigFile } from "../project/config/file.js";
import { allCopies, type Copy } from "../project/copies.js";
import type { Lock, LockedCopy } from "../project/files/lock.js";

/** Starts a key of a copy's `resolved` in the lock. The rest of the key is the masked address. */
const FINGERPRINT = "fingerprint ";

/** By masked address. */
export type Fingerprints = Record<string, string>;

/** Each address that the lock masks, with the addresses of the copy that it stands for. */
function maskedAddressesOf({ inputs }: Copy): [masked: string, written: string[]][] {
  const texts = [...Object.values(inputs.source), inputs.schemas].flat().filter((value) => typeof value === "string");
  // Every git host's SSH user is `git`, so masking that hides nothing.
  const addresses = texts.map((text) => text.replace(/^ssh:\/\/git@/, "ssh://"));
  return [...groupBy(addresses, withoutCredentials)].filter(([masked, written]) =>
    written.some((one) => one !== masked),
  );
}

/** One message for each address of which `check` cannot tell whether it is the one that was pulled. */
export function describeUncheckedAddresses(file: ConfigFile): string[] {
  const describe = (operator: string, masked: string) =>
    `${operator}: cannot tell whether ${masked} changed since the last pull, because the lock leaves out what looks like a credential in it. If it did, run \`lading pull\``;
  return unique(
    allCopies(file).flatMap((copy) => maskedAddressesOf(copy).map(([masked]) => describe(copy.operator.name, masked))),
  );
}

/**
 * Lets a pull tell an edited address from content that changed upstream. The hash is slow and salted, since its input
 * may be a password. The salt is not random, since the same project must give the same lock.
 */
export function fingerprintsOf(copy: Copy): Fingerprints {
  return Object.fromEntries(
    maskedAddressesOf(copy).map(([masked, written]) => {
      const salt = `lading ${copy.operator.name} ${masked}`;
      return [masked, scryptSync(JSON.stringify(written), salt, 4).toString("hex")];
    }),
  );
}

export function fingerprintsIn(locked: LockedCopy | undefined): Fingerprints {
  const entries = Object.entries(locked?.resolved ?? {}).filter(([key]) => key.startsWith(FINGERPRINT));
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(FINGERPRINT.length), value]));
}

export function withFingerprints(locked: LockedCopy, fingerprints: Fingerprints): LockedCopy {
  if (sameJson(fingerprintsIn(locked), fingerprints)) return locked;
  const entries = [
    ...Object.entries(locked.resolved ?? {}).filter(([key]) => !key.startsWith(FINGERPRINT)),
    ...Object.entries(fingerprints).map(([masked, value]) => [FINGERPRINT + masked, value]),
  ];
  return { ...locked, resolved: entries.length > 0 ? Object.fromEntries(entries) : undefined };
}

/** The lock for readers who do not have `lading.yaml`, and so must not be able to test guesses at its credentials. */
export function withoutFingerprints(lock: Lock): Lock {
  const operators = Object.entries(lock.operators).map(([name, copies]) => [
    name,
    Object.fromEntries(Object.entries(copies).map(([key, locked]) => [key, withFingerprints(locked, {})])),
  ]);
  return { ...lock, operators: Object.fromEntries(operators) };
}

/**
 * The part of an operator's old copies that came from the same addresses as the copy `key` does now. Only that part can
 * show a change upstream.
 */
export function fromSameAddresses(
  copies: Record<string, LockedCopy>,
  key: string,
  fingerprints: Fingerprints,
): Record<string, LockedCopy> {
  const comparable = Object.entries(copies).flatMap(([oldKey, old]) => {
    const before = fingerprintsIn(old);
    // A lock from before fingerprints is taken to be from the same address, so that it still protects its pins.
    const edited = Object.keys(fingerprints).filter((masked) =>
      before[masked] === undefined ? oldKey !== key : before[masked] !== fingerprints[masked],
    );
    // An edited address that is not among the downloads is a repository's, so no part of the old copy can be compared.
    if (edited.some((masked) => !old.downloads?.some(({ url }) => url === masked))) return [];
    const downloads = old.downloads?.filter(({ url }) => !edited.includes(url));
    return [[oldKey, withOneDownloadPerAddress({ ...old, downloads })]];
  });
  return Object.fromEntries(comparable);
}

/** Joins the digests of downloads whose addresses are the same once masked, so that they are compared in order. */
export function withOneDownloadPerAddress(locked: LockedCopy): LockedCopy {
  const downloads = [...groupBy(locked.downloads ?? [], ({ url }) => url)].map(([url, same]) => ({
    url,
    sha256: unique(same.map(({ sha256 }) => sha256)).join(", "),
  }));
  return { ...locked, downloads };
}
