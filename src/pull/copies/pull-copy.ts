import { recordAt, sameJson } from "../../base/json.js";
import type { Copy } from "../../project/copies.js";
import { withLock } from "../../project/files/commit.js";
import type { LockedCopy } from "../../project/files/lock.js";
import { lockedCopyOf, type Workspace } from "../../project/workspace.js";
import {
  fingerprintsIn,
  fingerprintsOf,
  fromSameAddresses,
  withFingerprints,
  withOneDownloadPerAddress,
} from "../masked-addresses.js";
import { changesUnderPin } from "./pins.js";
import type { CopyOptions } from "./vendor-copy.js";
import { type VendoredCopy, vendorCopy } from "./vendor-copy.js";

export type PulledCopy = VendoredCopy & { upstreamChanges: string[] };

/** Vendors one copy, and lists what upstream changed under a pin that the lock already has. */
export async function pullCopy(workspace: Workspace, copy: Copy, options: CopyOptions): Promise<PulledCopy> {
  const { name } = copy.operator;
  const old = lockedCopyOf(workspace, copy);
  const fingerprints = fingerprintsOf(copy);
  // A source keeps the locked files if its inputs look unchanged. Without the lock, it fetches them again.
  const isSameAddress = sameJson(fingerprintsIn(old), fingerprints);
  const { locked, ...vendored } = await vendorCopy(
    isSameAddress ? workspace : { ...workspace, lock: undefined },
    copy,
    options,
  );

  const copies = recordAt(workspace.lock?.operators, name) as Record<string, LockedCopy>;
  const comparable = {
    ...withLock(workspace).lock,
    operators: { [name]: fromSameAddresses(copies, copy.key, fingerprints) },
  };
  const upstreamChanges = changesUnderPin(comparable, name, withOneDownloadPerAddress(locked));
  const predatesFingerprints = old && !isSameAddress && sameJson(fingerprintsIn(old), {});
  if (predatesFingerprints && upstreamChanges.length > 0) {
    upstreamChanges.push(
      `The cause may be an edit to the masked part of ${name}'s address, which this lock does not record.`,
    );
  }
  // An entry that an earlier release wrote keeps its bytes for as long as nothing else in it changes.
  const isKept = predatesFingerprints && sameJson(old, locked);
  return { locked: isKept ? locked : withFingerprints(locked, fingerprints), ...vendored, upstreamChanges };
}
