import { posix } from "node:path";
import { unique } from "../base/collections.js";
import { LadingError, type Place } from "../base/errors.js";
import { isRecord, type Path, setOwn, valueAt, withValueAt } from "../base/json.js";
import { nearest } from "../base/text.js";
import type { IgnoredFields } from "../manifest/rendering.js";
import type { Selector } from "../manifest/selector.js";
import { type ConfigFile, configError } from "./config-file.js";
import {
  type HelmSettings,
  operatorSchema,
  type Patch,
  type RawOperator,
  type RawSelector,
  SOURCE_KEYS,
} from "./config-schema.js";

/** Where one version comes from, with `{version}` filled in. */
export type Source =
  | { type: "urls"; urls: string[] }
  | { type: "path"; paths: string[] }
  | ({ type: "helm"; release: string } & HelmSettings)
  | { type: "kustomize"; path: string }
  | { type: "git"; repo: string; ref: string; paths: string[] }
  | { type: "oci"; ref: string; profile: string }
  | { type: "package"; name: string };

/** One version of an operator, and how to get its manifests. */
export interface Release {
  /** Absent for a local source that has none. */
  version: string | undefined;
  source: Source;
  exclude: Selector[];
  patches: Patch[];
  schemas: string | undefined;
}

export interface OperatorConfig {
  name: string;
  /** The pinned release first, then those of `alsoVendor`. */
  releases: [Release, ...Release[]];
  hold: string | undefined;
  namespace: string | undefined;
  needs: string[];
  substitute: { exceptNames: string[]; exceptObjects: Selector[] } | undefined;
  ignoreFields: IgnoredFields[];
  allowPrivateKeys: Selector[];
  volatile: boolean;
  place: Place;
}

/** `lading.yaml` as one environment, or none, sees it. */
export interface Config {
  name: string;
  environment: string | undefined;
  context: string | undefined;
  /** Without a leading `v`. */
  kubernetes: string | undefined;
  /** Those that are enabled. */
  operators: OperatorConfig[];
  substitutions: Record<string, string>;
  unmanagedCRDs: string[];
  vendorDir: string;
  generate: { out: string } | undefined;
}

export function environmentNames(file: ConfigFile): string[] {
  return Object.keys(file.raw.environments ?? {});
}

export function resolveConfig(file: ConfigFile, environment?: string): Config {
  const { raw } = file;
  if (environment !== undefined && !environmentNames(file).includes(environment)) {
    throw unknownName("environment", environment, environmentNames(file), "usage");
  }
  const overrides = environment === undefined ? undefined : raw.environments?.[environment];
  const names = unique([...Object.keys(raw.operators ?? {}), ...Object.keys(overrides?.operators ?? {})]);
  const merged = names.map((name) => {
    const override = valueAt(overrides?.operators, name);
    const path = override ? ["environments", environment ?? "", "operators", name] : ["operators", name];
    const value = mergeOperator(valueAt(raw.operators, name), override);
    const parsed = operatorSchema.safeParse(value);
    if (parsed.success) return { name, path, raw: parsed.data };
    const issues = parsed.error.issues.map((issue) => ({ ...issue, path: [...path, ...issue.path] }));
    throw configError(issues, withValueAt(raw, path, value), file.placeOf);
  });
  const enabled = merged.filter((operator) => operator.raw.enabled !== false);
  const operators = enabled.map(({ name, path, raw: entry }) => {
    for (const needed of entry.needs ?? []) {
      if (!names.includes(needed))
        throw unknownName("operator", needed, names, "invalid-config", file.placeOf([...path, "needs"]));
    }
    // An environment that turns an operator off has it from elsewhere, or does without.
    const needs = unique(entry.needs ?? []).filter((needed) => enabled.some((other) => other.name === needed));
    return resolveOperator(name, { ...entry, needs }, (...keys) => file.placeOf([...path, ...keys]));
  });
  return {
    name: raw.name,
    environment,
    context: overrides?.context,
    kubernetes: (overrides?.kubernetes ?? raw.kubernetes)?.replace(/^v/, ""),
    operators,
    substitutions: { ...raw.substitutions, ...overrides?.substitutions },
    unmanagedCRDs: unique(overrides?.unmanagedCRDs ?? raw.unmanagedCRDs ?? []),
    vendorDir: innerFolder(raw.vendorDir ?? "vendored", file.placeOf(["vendorDir"])),
    generate: raw.generate && { out: innerFolder(raw.generate.out, file.placeOf(["generate", "out"])) },
  };
}

export function unknownName(what: string, name: string, known: string[], code: string, place?: Place): LadingError {
  const guess = nearest(name, known);
  const listing = known.length > 0 ? `there ${known.length > 1 ? "are" : "is"} ${known.join(", ")}` : "there are none";
  return new LadingError(code, `there is no ${what} named ${name}: ${listing}`, {
    place,
    hint: guess && `Did you mean ${guess}?`,
  });
}

function innerFolder(written: string, place: Place): string {
  const folder = posix.normalize(written.replaceAll("\\", "/")).replace(/\/$/, "");
  if (/^(\.{0,2}(\/|$)|[a-z]:)/i.test(folder)) {
    throw new LadingError("invalid-config", `${written} is not a folder inside the project`, { place });
  }
  return folder;
}

/** Maps merge key by key, and anything else is replaced. Naming another kind of source replaces the source. */
function mergeOperator(base: unknown, override: unknown): unknown {
  const replacesSource = SOURCE_KEYS.some((key) => valueAt(override, key) && !valueAt(base, key));
  const kept = replacesSource ? SOURCE_KEYS.reduce((rest, key) => withValueAt(rest, [key], undefined), base) : base;
  return mergeDeep(kept, override ?? {});
}

export function mergeDeep(base: unknown, override: unknown): unknown {
  if (!isRecord(base) || !isRecord(override)) return override;
  const merged = { ...base };
  for (const [key, value] of Object.entries(override)) setOwn(merged, key, mergeDeep(valueAt(base, key), value));
  return merged;
}

function resolveOperator(name: string, raw: RawOperator, placeOf: (...keys: Path) => Place): OperatorConfig {
  const pinned = resolveRelease(name, raw, placeOf());
  const releases: OperatorConfig["releases"] = [pinned];
  for (const [index, entry] of (raw.alsoVendor ?? []).entries()) {
    const merged = mergeOperator(raw, typeof entry === "string" ? { version: entry } : entry) as RawOperator;
    const release = resolveRelease(name, merged, placeOf("alsoVendor", index));
    const known = releases.findIndex(({ version }) => version === release.version);
    // An entry with its own source also serves an environment that pins its version.
    if (known === -1) releases.push(release);
    else if (typeof entry !== "string") releases[known] = release;
  }
  if (raw.volatile && pinned.source.type !== "helm") {
    throw new LadingError("invalid-config", "only a `helm` source can be `volatile`", { place: placeOf("volatile") });
  }
  const exemptions = typeof raw.substitute === "object" ? raw.substitute : {};
  return {
    name,
    releases,
    hold: raw.hold,
    namespace: raw.namespace,
    needs: raw.needs ?? [],
    substitute: raw.substitute
      ? { exceptNames: exemptions.exceptNames ?? [], exceptObjects: (exemptions.exceptObjects ?? []).map(toSelector) }
      : undefined,
    ignoreFields: (raw.ignoreFields ?? []).map((entry) => (typeof entry === "string" ? { fields: [entry] } : entry)),
    allowPrivateKeys: (raw.allowPrivateKeys ?? []).map(toSelector),
    volatile: raw.volatile ?? false,
    place: placeOf(),
  };
}

function resolveRelease(name: string, raw: RawOperator, place: Place): Release {
  const refuse = (cause: string) => new LadingError("invalid-config", `operator ${name} ${cause}`, { place });
  const sources = SOURCE_KEYS.filter((key) => raw[key] !== undefined);
  if (sources.length === 0) throw refuse(`has no source: give it one of ${SOURCE_KEYS.join(", ")}`);
  if (sources.length > 1) throw refuse(`has ${sources.join(" and ")}: it takes one source`);
  const { version } = raw;
  const isLocal = raw.path || raw.kustomize || (raw.helm && !raw.helm.repo && !raw.helm.chart.startsWith("oci://"));
  if (version === undefined && !isLocal) throw refuse("needs a `version`");

  function fill(location: string): string {
    if (version === undefined && location.includes("{version}")) throw refuse("uses {version} but has no `version`");
    return location.replaceAll("{version}", version ?? "");
  }
  const fillAll = (locations: string | string[]) => [locations].flat().map(fill);
  function source(): Source {
    const { urls, path, helm, kustomize, git, oci } = raw;
    if (urls) return { type: "urls", urls: fillAll(urls) };
    if (path) return { type: "path", paths: fillAll(path) };
    if (kustomize) return { type: "kustomize", path: fill(kustomize) };
    if (git)
      return { type: "git", repo: fill(git.repo), ref: fill(git.ref ?? "{version}"), paths: fillAll(git.path ?? ".") };
    if (oci) return { type: "oci", ref: fill(oci.ref), profile: oci.profile ?? "default" };
    if (!helm) return { type: "package", name: fill(raw.package ?? "") };
    const located = {
      repo: helm.repo && fill(helm.repo),
      chart: fill(helm.chart),
      valuesFiles: helm.valuesFiles?.map(fill),
    };
    return { type: "helm", ...helm, ...located, release: helm.release ?? name };
  }
  return {
    version,
    source: source(),
    exclude: (raw.exclude ?? []).map(toSelector),
    patches: (raw.patches ?? []).map((patch) => (patch.path ? { ...patch, path: fill(patch.path) } : patch)),
    schemas: raw.schemas && fill(raw.schemas),
  };
}

function toSelector(raw: RawSelector): Selector {
  if (typeof raw !== "string") return raw;
  const parts = raw.split("/");
  const name = parts.pop();
  return { kind: parts[0], namespace: parts[1], name };
}
