import { type Report, silent } from "../base/events.js";
import { changesFor, prepareListedExports } from "../export/folder.js";
import { withLock } from "../project/files/commit.js";
import { portablePath } from "../project/files/local-files.js";
import { checkNamedSources } from "../project/secrets/named.js";
import { openWorkspace, type Workspace } from "../project/workspace.js";
import { captureDisagreements } from "../pull/captures.js";
import { findDisagreements } from "../pull/check/check.js";
import { type DeadValue, findDeadValues } from "../pull/check/dead-values.js";
import type { Disagreement } from "../pull/check/disagreement.js";
import { findPlainSecrets, type PlainSecret } from "../pull/check/plain-secrets.js";
import { assertReadinessCompiles } from "../pull/check/readiness-rules.js";
import { unpinnedImages } from "../pull/check/unpinned-images.js";
import { generatedDisagreements } from "../pull/generated.js";
import { describeUncheckedAddresses } from "../pull/masked-addresses.js";
import { assertStacksFit } from "./stack-limits.js";

export interface CheckOptions {
  dir: string;
  /** Also list as unchecked the charts whose values the lock says nothing about. */
  strict?: boolean | undefined;
  report?: Report | undefined;
}

export interface CheckResult {
  disagreements: Disagreement[];
  deadValues: DeadValue[];
  plainSecrets: PlainSecret[];
  /** A message for each input that could not be compared with the lock. */
  unchecked: string[];
}

/** Compares config, lock, vendored files and generated code, offline. It throws if a Stack would be over a limit. */
export function checkProject({ dir, strict, report = silent }: CheckOptions): CheckResult {
  const workspace = openWorkspace(dir);
  assertStacksFit(workspace.file, report);
  checkNamedSources(workspace);
  assertReadinessCompiles(workspace.file);
  const inFiles = findDisagreements(workspace);
  const found = inFiles.length > 0 ? inFiles : unpinnedImages(workspace);
  // The generated code is compared with what the vendored files give, so those must be right first.
  const canGenerate = found.every(({ kind }) => kind === "stray" || kind === "source");
  const disagreements = [
    ...found,
    ...captureDisagreements(workspace),
    ...(canGenerate ? generatedDisagreements(withLock(workspace)) : []),
    ...(canGenerate ? exportDisagreements(workspace) : []),
  ];
  const values = findDeadValues(workspace);
  const unchecked = [...describeUncheckedAddresses(workspace.file), ...(strict ? values.unchecked : [])];
  return { disagreements, deadValues: values.dead, plainSecrets: findPlainSecrets(workspace), unchecked };
}

/** Only the disagreements. What could not be compared is reported as warnings. */
export async function check(options: CheckOptions): Promise<Disagreement[]> {
  const { disagreements, unchecked } = checkProject(options);
  for (const message of unchecked) options.report?.({ type: "warning", message });
  return disagreements;
}

function exportDisagreements(workspace: Workspace): Disagreement[] {
  return prepareListedExports(workspace, silent).flatMap((prepared) =>
    changesFor(prepared).map(({ path, bytes }) => ({
      kind: "export",
      file: `${portablePath(prepared.settings.out)}/${path}`,
      message: bytes ? "is not what the export gives now" : "is no longer exported",
    })),
  );
}
