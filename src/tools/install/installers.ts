import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { LadingError } from "../../base/errors.js";
import { type Platform, PROGRAMS } from "../catalog.js";
import { lastLines, runProgram } from "../run.js";
import { isExecutable, pathFolders, programsIn } from "../search.js";
import { macHint, manualInstallHint } from "./hints.js";
import type { Installation } from "./installation.js";

/** Puts a program into `<prefix>/bin`. */
export type Installer = (prefix: string) => Promise<void>;

const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };

export const hostPlatform = (): Platform => ({ os: process.platform, arch: ARCHITECTURES[process.arch] ?? "" });

/** Unless the user has chosen one way, conda-forge is tried first, and the official download if that fails. */
export function chooseInstaller(installation: Installation): Installer {
  const { name, version, report } = installation;
  const choice = process.env.LADING_INSTALLER || (process.env.LADING_MIRROR ? "download" : undefined);
  const refuse = (why: string, hint = manualInstallHint(name)) =>
    new LadingError("program-unavailable", `${name} ${version} is not installed, and ${why}`, { hint });
  if (choice && !["conda", "download", "none"].includes(choice)) {
    throw new LadingError("usage", `LADING_INSTALLER is ${choice}: expected conda, download or none`);
  }
  if (choice === "none") throw refuse("LADING_INSTALLER is none");
  const platform = hostPlatform();
  if (!platform.arch || !["linux", "darwin"].includes(platform.os)) {
    throw refuse(`Lading cannot install programs on ${process.platform}/${process.arch}`);
  }

  const hasDownload = PROGRAMS[name].systems.includes(platform.os);
  const download: Installer = async (prefix) =>
    (await import("./release.js")).installRelease(prefix, platform, installation);
  const [conda] = ["micromamba", "mamba", "conda"].flatMap((program) => programsIn(pathFolders(), program));
  if (!conda || choice === "download") {
    const hint = hasDownload ? undefined : macHint(name, platform, false);
    if (choice === "conda") throw refuse("none of micromamba, mamba and conda is on PATH", hint);
    if (!hasDownload) throw refuse(`there is no download of it for ${platform.os}`, hint);
    return download;
  }

  const hint = hasDownload
    ? `Use one of ${PROGRAMS[name].pins.join(", ")}, or unset LADING_INSTALLER to let Lading download the official build.`
    : macHint(name, platform, true);
  return async (prefix) => {
    try {
      await installWithConda(conda, prefix, installation, hint);
    } catch (error) {
      installation.signal?.throwIfAborted();
      if (choice === "conda" || !hasDownload) throw error;
      report?.({ type: "note", message: `${basename(conda)} could not install ${name} ${version} from conda-forge` });
      rmSync(prefix, { recursive: true, force: true });
      await download(prefix);
    }
  };
}

async function installWithConda(conda: string, prefix: string, installation: Installation, hint: string) {
  const { name, version, signal, report } = installation;
  const spec = `${PROGRAMS[name].conda}==${version}`;
  report?.({ type: "note", message: `Installing ${name} ${version} from conda-forge with ${basename(conda)}` });
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  const { code, stdout, stderr } = await runProgram(conda, [...args, spec], { signal });
  if (code === 0 && isExecutable(join(prefix, "bin", name))) return;
  throw new LadingError("program-unavailable", `${basename(conda)} could not install ${name} ${version}`, {
    details: lastLines(stdout + stderr),
    hint,
  });
}
