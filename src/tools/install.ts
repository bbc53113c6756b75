import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { pause } from "../base/deadline.js";
import { codeOf, LadingError } from "../base/errors.js";
import { type Platform, PROGRAMS, settingFor } from "./catalog.js";
import type { Installation } from "./installation.js";
import { lastLines, runProgram } from "./run.js";
import { isExecutable, pathFolders, programsIn } from "./search.js";

const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };

/** Installs into a folder aside and then renames it, so that a program in the cache is always whole. */
export async function installProgram(installation: Installation): Promise<void> {
  const { path } = installation;
  const install = chooseInstaller(installation);
  const home = dirname(dirname(path));
  mkdirSync(dirname(home), { recursive: true });
  await inTurn(join(dirname(home), ".lock"), installation, async () => {
    if (isExecutable(path)) return;
    removeAbandoned(dirname(home));
    const staging = mkdtempSync(join(dirname(home), `.staging-${process.pid}-`));
    try {
      const prefix = join(staging, "prefix");
      await install(prefix);
      try {
        renameSync(prefix, home);
      } catch (error) {
        // The package's folder holds another of its programs already.
        if (!existsSync(home)) throw error;
        mkdirSync(dirname(path), { recursive: true });
        renameSync(join(prefix, "bin", basename(path)), path);
      }
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  });
}

function chooseInstaller(installation: Installation): (prefix: string) => Promise<void> {
  const { name, version } = installation;
  const choice = process.env.LADING_INSTALLER || (process.env.LADING_MIRROR ? "download" : undefined);
  const byHand = `Put ${name} on PATH, or name its file in ${settingFor(name)}.`;
  const refuse = (why: string, hint = byHand) =>
    new LadingError("program-unavailable", `${name} ${version} is not installed, and ${why}`, { hint });
  if (choice && !["conda", "download", "none"].includes(choice)) {
    throw new LadingError("usage", `LADING_INSTALLER is ${choice}: expected conda, download or none`);
  }
  if (choice === "none") throw refuse("LADING_INSTALLER is none");
  const platform: Platform = { os: process.platform, arch: ARCHITECTURES[process.arch] ?? "" };
  if (!platform.arch || !["linux", "darwin"].includes(platform.os)) {
    throw refuse(`Lading cannot install programs on ${process.platform}/${process.arch}`);
  }
  const [conda] = ["micromamba", "mamba", "conda"].flatMap((program) => programsIn(pathFolders(), program));
  if (conda && choice !== "download") return (prefix) => installWithConda(conda, prefix, installation);
  if (choice === "conda") throw refuse("none of micromamba, mamba and conda is on PATH");
  if (!PROGRAMS[name].systems.includes(platform.os)) {
    throw refuse(`there is no download of it for ${platform.os}`, `Install micromamba. Or: ${byHand}`);
  }
  return async (prefix) => (await import("./release.js")).installRelease(prefix, platform, installation);
}

async function installWithConda(conda: string, prefix: string, installation: Installation): Promise<void> {
  const { name, version, signal, report } = installation;
  const spec = `${PROGRAMS[name].conda}==${version}`;
  report?.({ type: "note", message: `Installing ${name} ${version} from conda-forge with ${basename(conda)}` });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  const { code, stdout, stderr } = await runProgram(conda, [...args, spec], { signal });
  if (code === 0 && isExecutable(join(prefix, "bin", name))) return;
  throw new LadingError("program-unavailable", `${basename(conda)} could not install ${name} ${version}`, {
    details: lastLines(stdout + stderr),
    hint: `Use one of ${PROGRAMS[name].pins.join(", ")}, or set LADING_INSTALLER=download to get it from its makers.`,
  });
}

/** Lets one process install at a time, so that nothing is fetched twice. The lock is a link to its holder's pid. */
async function inTurn(lock: string, { signal, report }: Installation, work: () => Promise<void>): Promise<void> {
  for (let attempt = 0; !tryLock(lock); attempt++) {
    if (attempt === 1) report?.({ type: "note", message: `Waiting for another installation (it holds ${lock})` });
    await pause(100, signal);
  }
  try {
    await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

function tryLock(lock: string): boolean {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  // Two processes may both break a dead holder's lock. That costs a second download, and no more.
  const holder = holderOf(lock);
  if (holder && !isAlive(Number(holder)) && holderOf(lock) === holder) rmSync(lock, { force: true });
  return false;
}

function holderOf(lock: string): string | undefined {
  try {
    return readlinkSync(lock);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

function removeAbandoned(folder: string): void {
  for (const entry of readdirSync(folder)) {
    const owner = /^\.staging-(\d+)-/.exec(entry)?.[1];
    if (owner && !isAlive(Number(owner))) rmSync(join(folder, entry), { recursive: true, force: true });
  }
}

function isAlive(pid: number): boolean {
  try {
    // Signal 0 only asks. Another user's process, which refuses it, is not one of ours.
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
