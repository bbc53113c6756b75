import { renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import semver from "semver";
import { LadingError, messageOf } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { makeFolder } from "../base/system/folders.js";
import { withLock } from "../project/files/commit.js";
import { openWorkspace } from "../project/workspace.js";
import { remedyFor } from "../pull/check/check.js";
import { packageFiles } from "../pull/package-files.js";
import { writeArchive } from "../tools/archive.js";
import { check } from "./check.js";

export interface PackOptions {
  /** The project's folder. */
  dir: string;
  /** Pin the package to this environment's versions. */
  environment?: string | undefined;
  /** The package's name. Defaults to the project's. */
  name?: string | undefined;
  /** The package's version. Defaults to 0.0.0. */
  version?: string | undefined;
  /** The folder for the tarball. Defaults to the project's. */
  out?: string | undefined;
  report?: Report | undefined;
}

export interface PackResult {
  name: string;
  version: string;
  /** The tarball's absolute path. */
  file: string;
}

const PACKAGE_NAME = /^(?=.{1,214}$)(@[a-z0-9][a-z0-9._-]*\/)?[a-z0-9][a-z0-9._-]*$/;

/** Makes an npm package of the vendored manifests, the lock and the compiled types. It works offline. */
export async function pack(options: PackOptions): Promise<PackResult> {
  const { dir, report = silent } = options;
  const workspace = openWorkspace(dir, options.environment);
  const { name = workspace.config.name, version = "0.0.0" } = options;
  if (!PACKAGE_NAME.test(name))
    throw new LadingError("usage", `${name} is not an npm package name`, {
      hint: "Give one such as `--name @acme/platform`.",
    });
  if (!/^\d\S*$/.test(version) || !semver.valid(version)) {
    throw new LadingError("usage", `${version} is not a package version`, {
      hint: "Give one such as `--version 1.2.0`.",
    });
  }
  const found = await check({ dir, report });
  if (found.length > 0) {
    throw new LadingError("out-of-date", "a project that fails `lading check` is not packed", {
      details: found.map(({ file, message }) => `${file}: ${message}`),
      hint: remedyFor(found),
    });
  }
  const files = [...packageFiles(withLock(workspace), { name, version }, report)];
  const file = resolve(options.out ?? workspace.dir, `${name.replace("@", "").replace("/", "-")}-${version}.tgz`);
  writeAtomically(file, writeArchive(new Map(files.map(([path, bytes]) => [`package/${path}`, bytes]))));
  return { name, version, file };
}

/** Writes through a temporary file, so that `file` is never left incomplete. */
function writeAtomically(file: string, bytes: Buffer): void {
  const temporary = `${file}.${process.pid}.partial`;
  try {
    makeFolder(dirname(file));
    try {
      writeFileSync(temporary, bytes);
      renameSync(temporary, file);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch (cause) {
    throw new LadingError("write-failed", `the package could not be written: ${messageOf(cause)}`, { cause });
  }
}
