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
  /** Whole (`1.34.3`) or its beginning (`1.34`, `3`). Without it, any version that is at hand will do. */
  version?: string | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

export interface FoundProgram {
  path: string;
  version: string;
}

/** Whether `wanted` is `version`, or its beginning, or nothing. */
export function fitsVersion(version: string, wanted: string | undefined): boolean {
  return !wanted || `${version}.`.startsWith(`${wanted}.`);
}

/** The path of a program, which is installed into the cache if it is not at hand. */
export async function findProgram(name: ProgramName, options: FindOptions = {}): Promise<string> {
  return (await resolveProgram(name, options)).path;
}

/** Like `findProgram`, and also says which version it is. */
export async function resolveProgram(name: ProgramName, options: FindOptions = {}): Promise<FoundProgram> {
  const { pins } = PROGRAMS[name];
  const fallback = pins === KUBERNETES_PINS ? process.env.LADING_KUBERNETES_VERSION : undefined;
  const wanted = cleanVersion(name, options.version ?? fallback);
  const found = await findAtHand(name, wanted, options.signal);
  if (found) return found;
  const version = pins.find((pin) => fitsVersion(pin, wanted)) ?? wanted ?? "";
  if (version.split(".").length < 3) {
    throw new LadingError("program-unavailable", `${name} ${version} is not installed, and Lading has no pin for it`, {
      hint: `Give the whole version, or use one of ${pins.join(", ")}.`,
    });
  }
  const { installProgram } = await import("./install.js");
  const path = cachedPath(name, version);
  await installProgram({ name, version, path, signal: options.signal, report: options.report });
  return { path, version };
}

/**
 * The Kubernetes version closest to `version` that a sandbox can run: itself if it is at hand, else the pin of its
 * minor version, else itself if it can be installed, else the closest pin. A suffix such as `-eks-1` is ignored.
 */
export async function nearestKubernetes(version: string, options: Omit<FindOptions, "version"> = {}): Promise<string> {
  const wanted = cleanVersion("kube-apiserver", version.replace(/[-+].*/, ""));
  const distance = (pin: string) => Math.abs(Number(pin.split(".")[1]) - Number(wanted?.split(".")[1]));
  const pin = KUBERNETES_PINS.reduce((best, next) => (distance(next) < distance(best) ? next : best));
  try {
    const found = await (distance(pin) === 0
      ? findAtHand("kube-apiserver", wanted, options.signal)
      : resolveProgram("kube-apiserver", { ...options, version: wanted }));
    return found?.version ?? pin;
  } catch (error) {
    if (codeOf(error) === "program-unavailable") return pin;
    throw error;
  }
}

function cleanVersion(name: ProgramName, version: string | undefined): string | undefined {
  if (!version) return undefined;
  if (/^v?\d+(\.\d+){0,2}$/.test(version)) return version.replace(/^v/, "");
  throw new LadingError("usage", `${JSON.stringify(version)} is not a version of ${name}`, {
    hint: `Write it like ${PROGRAMS[name].pins[0]}.`,
  });
}

const programsFolder = () => join(cacheFolder(), "programs");

function cachedPath(name: ProgramName, version: string): string {
  return join(programsFolder(), `${PROGRAMS[name].conda}-${version}`, "bin", name);
}

async function findAtHand(name: ProgramName, wanted: string | undefined, signal: AbortSignal | undefined) {
  const setting = process.env[settingFor(name)];
  if (setting) {
    const path = resolve(setting);
    const version = isExecutable(path) ? await askVersion(name, path, signal) : undefined;
    if (version && fitsVersion(version, wanted)) return { path, version };
    const fault = version ? `version ${version}, not ${wanted}` : `not a working ${name}`;
    throw new LadingError("program-mismatch", `${settingFor(name)} names ${path}, which is ${fault}`, {
      hint: `Correct ${settingFor(name)}, or unset it.`,
    });
  }
  for (const path of programsIn([process.env.LADING_ASSETS, process.env.KUBEBUILDER_ASSETS, ...pathFolders()], name)) {
    const version = await askVersion(name, path, signal);
    if (version && fitsVersion(version, wanted)) return { path, version };
  }
  // What else happens to be in the cache must not change what a version stands for.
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
