import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { LadingError } from "../base/errors.js";
import { withFileLock } from "../base/file-lock.js";
import { isProcessAlive } from "../base/process.js";
import { type Platform, PROGRAMS, settingFor } from "./catalog.js";
import type { Installation } from "./installation.js";
import { lastLines, runProgram } from "./run.js";
import { isExecutable, pathFolders, programsIn } from "./search.js";

const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };

/** Installs into a folder aside and then renames it, so that a program in the cache is always whole. */
export async function installProgram(installation: Installation): Promise<void> {
  const { path, signal, report } = installation;
  const install = chooseInstaller(installation);
  const home = dirname(dirname(path));
  // Not `.lock`, which an older Lading that shares the cache creates as a symbolic link.
  const lock = join(dirname(home), ".install-lock");
  const onWait = () => report?.({ type: "note", message: `Waiting for another installation (it holds ${lock})` });
  await withFileLock(lock, { signal, onWait }, async () => {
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

/** Removes the staging folders of installations that were killed. */
function removeAbandoned(folder: string): void {
  for (const entry of readdirSync(folder)) {
    const owner = /^\.staging-(\d+)-/.exec(entry)?.[1];
    if (owner && !isProcessAlive(Number(owner))) rmSync(join(folder, entry), { recursive: true, force: true });
  }
}
