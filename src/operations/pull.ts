import { throwIfInterrupted, withDeadline } from "../base/async/deadline.js";
import { cached, unique } from "../base/collections.js";
import type { LadingError } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { changesFor, prepareListedExports, writeExport } from "../export/folder.js";
import { assertKnownOperators } from "../project/config/config.js";
import { allCopies, folderOf, UNVERSIONED } from "../project/copies.js";
import { commitWorkspace } from "../project/files/commit.js";
import { lockedCopyOf, openWorkspace, type Workspace } from "../project/workspace.js";
import { strayFiles } from "../pull/check/check.js";
import { deadValueWarning, findDeadValues } from "../pull/check/dead-values.js";
import { findPlainSecrets, plainSecretWarning } from "../pull/check/plain-secrets.js";
import { misspeltSecretWarnings, unfilledSecretWarnings } from "../pull/check/unfilled-secrets.js";
import { stagePull } from "../pull/stage.js";
import { assertConfigUsable } from "./shared/usable-config.js";

export interface PullOptions {
  /** The project's folder. */
  dir: string;
  /** Take content that changed upstream under the same pin: for all operators, or for those named. */
  acceptChanged?: boolean | readonly string[] | undefined;
  /**
   * Does what a pull does when upstream cannot be reached, without waiting for it. Only a mirror of images is asked.
   */
  offline?: boolean | undefined;
  /** In milliseconds. */
  timeout?: number | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

/** Paths are from the project's folder. */
export interface PullResult {
  /** Every vendored copy, and whether this pull changed its files. */
  copies: { operator: string; version: string; folder: string; changed: boolean }[];
  written: string[];
  removed: string[];
  /**
   * The operators whose upstream could not be reached, so that the lock was not compared with it. Absent if there are
   * none.
   */
  unreachable?: string[] | undefined;
}

/** Brings the vendored files and the lock in line with `lading.yaml`, all or nothing. */
export async function pull(options: PullOptions): Promise<PullResult> {
  const workspace = openWorkspace(options.dir);
  return pullWorkspace(workspace, workspace, options);
}

/** `wanted` is `onDisk`, or a copy of it with an edited config, which is written with the pulled files. */
export async function pullWorkspace(onDisk: Workspace, wanted: Workspace, options: PullOptions): Promise<PullResult> {
  const { acceptChanged = false, report = silent } = options;
  const copies = allCopies(wanted.file);
  const names = unique(copies.map((copy) => copy.operator.name));
  if (typeof acceptChanged !== "boolean") assertKnownOperators(acceptChanged, names);

  assertConfigUsable(wanted, report);

  const unreachable = new Map<string, LadingError>();
  const onUnreachable = (operator: string, error: LadingError) => cached(unreachable, operator, () => error);
  const next = await withDeadline(options.timeout, options.signal, async (signal) => {
    const staged = await stagePull(wanted, { acceptChanged, offline: options.offline, onUnreachable, signal, report });
    await throwIfInterrupted(signal);
    return staged;
  });
  // An export that cannot be made, or would overwrite a file, stops the pull before anything is written.
  const exports = prepareListedExports(next, report);
  await throwIfInterrupted(options.signal);
  exports.forEach(changesFor);
  const committed = [commitWorkspace(onDisk, next, report), ...exports.map(writeExport)];
  const [written, removed] = [committed.flatMap((one) => one.written), committed.flatMap((one) => one.removed)];
  const skipped = [...unreachable.keys()].sort();
  for (const operator of skipped) {
    const message = `${operator}: did not look for changes upstream, which cannot be reached, and kept what the lock has (${unreachable.get(operator)?.summary})`;
    report({ type: "warning", message });
  }
  for (const { file, message } of strayFiles(next)) report({ type: "warning", message: `${file} ${message}` });
  const values = findDeadValues(next);
  for (const value of values.dead) report(deadValueWarning(value));
  for (const message of values.unchecked) report({ type: "warning", message });
  for (const warning of [
    ...findPlainSecrets(next).map(plainSecretWarning),
    ...unfilledSecretWarnings(next),
    ...misspeltSecretWarnings(next),
  ])
    report(warning);
  return {
    copies: allCopies(next.file, next.lock)
      .filter((copy) => !lockedCopyOf(next, copy)?.resolved?.unrendered)
      .map((copy) => {
        const folder = folderOf(next.config, copy);
        const changed = [...written, ...removed].some((path) => path.startsWith(`${folder}/`));
        return { operator: copy.operator.name, version: copy.inputs.version ?? UNVERSIONED, folder, changed };
      }),
    written,
    removed,
    ...(skipped.length > 0 && { unreachable: skipped }),
  };
}
