import { withDeadline } from "../base/async/deadline.js";
import { LadingError } from "../base/errors.js";
import type { ReleaseDiff } from "../inspect/diff/release-diff.js";
import { resolveConfig, unknownName } from "../project/config/config.js";
import { editConfig, encodeLike } from "../project/config/edit.js";
import { assertValid } from "../project/config/errors.js";
import { versionSchema } from "../project/config/schema.js";
import { openWorkspace, type Workspace } from "../project/workspace.js";
import { findNewer, ownPinsIn, type Pin, pinsIn } from "../pull/outdated.js";
import { StaleIndexError } from "../sources/helm/repository.js";
import { followsVersion, type VersionOptions } from "../sources/versions.js";
import { prepareDiffs } from "./diff.js";
import type { OutdatedOptions } from "./outdated.js";
import { type PullResult, pullWorkspace } from "./pull.js";

export interface UpdateOptions extends OutdatedOptions {
  /** Only this operator. With `environment`, the version is written under that environment. */
  name?: string | undefined;
  /** This version of it, not the newest. */
  version?: string | undefined;
  /** As for `pull`, but only for the operators whose pins move. */
  acceptChanged?: boolean | undefined;
}

export interface UpdateResult extends PullResult {
  updated: { operator: string; environment?: string | undefined; from: string; to: string }[];
  /** Pins that were left alone, each with its `hold` or another reason. */
  skipped: { operator: string; version: string; held: boolean; reason: string }[];
  /** What changes with each pin that moved. */
  diffs: ReleaseDiff[];
}

type Choice = Pick<UpdateResult, "updated" | "skipped">;

/** Changes pinned versions, and then pulls. The config is written together with the lock and the vendored files, or not at all. */
export async function update(options: UpdateOptions): Promise<UpdateResult> {
  const { environment, prereleases = false, report } = options;
  const workspace = openWorkspace(options.dir);
  const { dir } = workspace;
  return withDeadline(options.timeout, options.signal, async (signal) => {
    const { updated, skipped } = await choose(workspace, options, { dir, prereleases, signal, report });
    const under = environment === undefined ? [] : ["environments", environment];
    const file = updated.reduce(
      (edited, { operator, to }) => editConfig(edited, [...under, "operators", operator, "version"], to),
      workspace.file,
    );
    const staged = new Map(updated.length > 0 ? [[file.name, encodeLike(workspace, file)]] : []);
    const wanted = { ...workspace, file, config: resolveConfig(file), staged };
    const names = updated.map(({ operator }) => operator);
    const diffs = prepareDiffs({ dir, environment }, names, report);
    const acceptChanged = options.acceptChanged ? names : false;
    const pulled = await pullWorkspace(workspace, wanted, { dir, acceptChanged, signal, report }).catch((error) => {
      throw withUpdateHint(error, updated);
    });
    return { updated, skipped, ...pulled, diffs: diffs() };
  });
}

/** A failed update leaves the old pin in the config, so `pull` could not accept the new version's chart. */
function withUpdateHint(error: unknown, updated: Choice["updated"]): unknown {
  if (!(error instanceof StaleIndexError)) return error;
  const pin = updated.find(({ operator }) => operator === error.operator);
  if (!pin) return error;
  const environment = pin.environment === undefined ? "" : ` --env ${pin.environment}`;
  const command = `lading update ${pin.operator}@${pin.to}${environment} --accept-changed`;
  return new StaleIndexError(error.operator, error.summary, error.details, command);
}

async function choose({ file }: Workspace, options: UpdateOptions, listing: VersionOptions): Promise<Choice> {
  const { name, version, environment } = options;
  let pins = ownPinsIn(file, environment);
  if (name !== undefined) {
    const all = pinsIn(file, environment);
    const pin = all.find(({ operator }) => operator.name === name);
    const known = all.map(({ operator }) => operator.name);
    if (!pin) throw unknownName("operator with a version", name, known, "unknown-operator");
    if (version !== undefined) return { updated: moveTo(pin, version), skipped: [] };
    pins = [pin];
  }
  const free = pins.filter(({ hold }) => hold === undefined);
  const statuses = await findNewer(free, listing);
  const failed = statuses.flatMap(({ operator, error }) => (error ? `${operator}: ${error}` : []));
  if (failed.length > 0) {
    throw new LadingError("listing-failed", "upstream's versions could not be listed", { details: failed });
  }
  const unknown = statuses.filter(({ status }) => status === "unknown");
  if (name !== undefined && unknown.length > 0) {
    throw new LadingError("no-versions", `Lading cannot tell which versions of ${name} are newer`, {
      hint: `Name the version: \`lading update ${name}@VERSION\`.`,
    });
  }
  return {
    updated: statuses.flatMap(({ operator, version: from, newer: [to] }) =>
      to ? { operator, environment, from, to } : [],
    ),
    skipped: [
      ...pins.flatMap(({ operator, version, hold }) =>
        hold === undefined ? [] : { operator: operator.name, version, held: true, reason: hold },
      ),
      ...unknown.map(({ operator, version }) => ({ operator, version, held: false, reason: "no list of versions" })),
    ],
  };
}

function moveTo({ operator, environment, version: from, hold }: Pin, to: string): Choice["updated"] {
  const { name, place } = operator;
  assertValid(versionSchema, to);
  if (to === from) return [];
  if (hold !== undefined) {
    throw new LadingError("on-hold", `${name} is on hold: ${hold}`, { place, hint: "Remove its `hold` first." });
  }
  if (!followsVersion(operator.pattern) && !operator.releases.some(({ version }) => version === to)) {
    throw new LadingError("no-versions", `${name}'s source does not use {version}, so ${to} would be ${from} renamed`, {
      place,
      hint: "Write {version} where its location has the version.",
    });
  }
  return [{ operator: name, environment, from, to }];
}
