// Programs that are taken to another machine, in a bundle or in the controller's image.

import { chmodSync, closeSync, copyFileSync, mkdirSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { LadingError } from "../base/errors.js";
import { PROGRAMS, type ProgramName, settingFor } from "./catalog.js";
import { installProgram } from "./install/install.js";
import { hostPlatform } from "./install/installers.js";
import { installRelease } from "./install/release.js";
import { cachedPath, type FindOptions, type FoundProgram, resolveProgram } from "./programs.js";

type Options = Omit<FindOptions, "version">;

/** This machine's, such as `linux/amd64`. */
export const ownPlatform = () => `${hostPlatform().os}/${hostPlatform().arch}`;

/** The pinned version of a program for a platform. Another platform's is downloaded into `scratch`. */
export async function programFor(
  name: ProgramName,
  platform: string,
  scratch: string,
  options: Options,
): Promise<FoundProgram> {
  const [version = ""] = PROGRAMS[name].pins;
  if (platform === ownPlatform()) {
    const found = await resolveProgram(name, { ...options, version });
    if (readStart(found.path) !== "#!") return found;
    throw new LadingError("program-mismatch", `${found.path} is a script, which would not run on another machine`, {
      hint: `Set ${settingFor(name)} to the program that it starts.`,
    });
  }
  const [, os = "", arch = ""] = /^(linux|darwin)\/(amd64|arm64)$/.exec(platform) ?? [];
  if (!os)
    throw new LadingError("usage", `Lading has programs for linux and darwin on amd64 and arm64, not for ${platform}`);
  const path = join(scratch, "bin", name);
  await installRelease(scratch, { os, arch }, { name, version, path, signal: options.signal, report: options.report });
  return { path, version };
}

function readStart(path: string): string {
  const [start, descriptor] = [Buffer.alloc(2), openSync(path, "r")];
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString();
}

/** Puts a program's file into the cache, unless that has this version already. */
export function installFromFile(
  name: ProgramName,
  { path: file, version }: FoundProgram,
  options: Options,
): Promise<void> {
  const installation = {
    name,
    version,
    path: cachedPath(name, version),
    signal: options.signal,
    report: options.report,
  };
  return installProgram(installation, async (prefix) => {
    mkdirSync(join(prefix, "bin"), { recursive: true });
    copyFileSync(file, join(prefix, "bin", name));
    chmodSync(join(prefix, "bin", name), 0o755);
  });
}
