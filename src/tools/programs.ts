import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { codeOf, LadingError } from "../base/errors.js";
import type { Report } from "../base/events.js";
import { KUBERNETES_PINS, PROGRAMS, type ProgramName, settingFor } from "./catalog.js";
import { cacheFolder } from "./folders.js";
import { runProgram } from "./run.js";
import { isExecutable, pathFolders, programsIn } from "./search.js";

export type { ProgramName };

export interface FindOptions {
  /** Full (`1.34.3`) or partial (`1.34`, `3`). Without it, any version that is already installed will do. */
  version?: string | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

export interface FoundProgram {
  path: string;
  version: string;
}

/** Whether `version` matches `wanted`, which may be partial. Every version matches `undefined`. */
export function fitsVersion(version: string, wanted: string | undefined): boolean {
  return !wanted || `${version}.`.startsWith(`${wanted}.`);
}

/** The path of a program, which is installed into the cache if it is missing. */
export async function findProgram(name: ProgramName, options: FindOptions = {}): Promise<string> {
  return (await resolveProgram(name, options)).path;
}

/** Like `findProgram`, and also says which version it is. */
export async function resolveProgram(name: ProgramName, options: FindOptions = {}): Promise<FoundProgram> {
  const { pins } = PROGRAMS[name];
  const isKubernetes = pins === KUBERNETES_PINS;
  const fallback = isKubernetes ? process.env.LADING_KUBERNETES_VERSION : undefined;
  const wanted = cleanVersion(name, options.version ?? fallback);
  const found = await findInstalled(name, wanted, options.signal);
  if (found) return found;
  // Every minor version of Kubernetes has a `.0` release, so one that is newer than this Lading needs no pin.
  const unpinned = isKubernetes ? wanted?.replace(/^\d+\.\d+$/, "$&.0") : wanted;
  const version = pins.find((pin) => fitsVersion(pin, wanted)) ?? unpinned ?? "";
  if (version.split(".").length < 3) {
    throw new LadingError("program-unavailable", `${name} ${version} is not installed, and Lading has no pin for it`, {
      hint: `Give the full version, or use one of ${pins.join(", ")}.`,
    });
  }
  const { installProgram } = await import("./install/install.js");
  const path = cachedPath(name, version);
  await installProgram({ name, version, path, signal: options.signal, report: options.report });
  return { path, version };
}

/**
 * The Kubernetes version closest to `version` that a sandbox can run: itself if it is installed, else the pin of its
 * minor version, else itself if it can be installed, else the closest pin. A suffix such as `-eks-1` is ignored.
 */
export async function nearestKubernetes(version: string, options: Omit<FindOptions, "version"> = {}): Promise<string> {
  const wanted = cleanVersion("kube-apiserver", version.replace(/[-+].*/, ""));
  const pin = nearestPin(version);
  try {
    const found = await (minorNumber(pin) === minorNumber(version)
      ? findInstalled("kube-apiserver", wanted, options.signal)
      : resolveProgram("kube-apiserver", { ...options, version: wanted }));
    return found?.version ?? pin;
  } catch (error) {
    if (codeOf(error) === "program-unavailable") return pin;
    throw error;
  }
}

const minorNumber = (version: string) => Number.parseInt(version.split(".")[1] ?? "", 10);

/** The pinned Kubernetes version whose minor version is closest to that of `version`. */
export function nearestPin(version: string): string {
  const distance = (pin: string) => Math.abs(minorNumber(pin) - minorNumber(version));
  return KUBERNETES_PINS.reduce((best, next) => (distance(next) < distance(best) ? next : best));
}

function cleanVersion(name: ProgramName, version: string | undefined): string | undefined {
  if (!version) return undefined;
  if (/^v?\d+(\.\d+){0,2}$/.test(version)) return version.replace(/^v/, "");
  throw new LadingError("usage", `${JSON.stringify(version)} is not a version of ${name}`, {
    hint: `Write it like ${PROGRAMS[name].pins[0]}.`,
  });
}

const programsFolder = () => join(cacheFolder(), "programs");

export function cachedPath(name: ProgramName, version: string): string {
  return join(programsFolder(), `${PROGRAMS[name].conda}-${version}`, "bin", name);
}

async function findInstalled(name: ProgramName, wanted: string | undefined, signal: AbortSignal | undefined) {
  const setting = process.env[settingFor(name)];
  if (setting) {
    const path = resolve(setting);
    const version = isExecutable(path) ? await askVersion(name, path, signal) : undefined;
    if (version && fitsVersion(version, wanted)) return { path, version };
    const problem = version ? `version ${version}, not ${wanted}` : `not a working ${name}`;
    throw new LadingError("program-mismatch", `${settingFor(name)} names ${path}, which is ${problem}`, {
      hint: `Correct ${settingFor(name)}, or unset it.`,
    });
  }
  for (const path of programsIn([process.env.LADING_ASSETS, process.env.KUBEBUILDER_ASSETS, ...pathFolders()], name)) {
    const version = await askVersion(name, path, signal);
    if (version && fitsVersion(version, wanted)) return { path, version };
  }
  // A partial version means its pin, whichever other versions happen to be in the cache.
  const pin = PROGRAMS[name].pins.find((candidate) => fitsVersion(candidate, wanted));
  const entries = existsSync(programsFolder()) ? readdirSync(programsFolder()) : [];
  return entries
    .map((entry) => entry.slice(entry.lastIndexOf("-") + 1))
    .filter((version) => fitsVersion(version, pin ?? wanted))
    .map((version): FoundProgram => ({ path: cachedPath(name, version), version }))
    .find(({ path }) => isExecutable(path));
}

async function askVersion(name: ProgramName, path: string, signal: AbortSignal | undefined) {
  // etcd refuses even to print its version on a processor that it calls experimental.
  const env = { ...process.env, ETCD_UNSUPPORTED_ARCH: process.arch };
  const result = await runProgram(path, PROGRAMS[name].versionArgs, { env, signal }).catch(() => {
    signal?.throwIfAborted();
  });
  return result?.code === 0 ? /\d+\.\d+\.\d+/.exec(result.stdout)?.[0] : undefined;
}
