import { cached, unique } from "../../base/collections.js";
import { LadingError, type Place } from "../../base/errors.js";
import { type Path, valueAt, withValueAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { portablePath } from "../files/local-files.js";
import { innerPath } from "../files/lock.js";
import { configError } from "./errors.js";
import type { ConfigFile } from "./file.js";
import { mergeOperator, type OperatorConfig, resolveOperator } from "./operator.js";
import { operatorSchema, type RawConfig, type SecretConfig } from "./schema.js";
import { imagePolicyFor } from "./supply-chain.js";

export type { OperatorConfig, Source, VendoredVersion } from "./operator.js";

/** `lading.yaml` as one environment, or none, sees it. */
export interface Config {
  name: string;
  environment: string | undefined;
  context: string | undefined;
  /** Without a leading `v`. */
  kubernetes: string | undefined;
  /** Only the enabled ones. */
  operators: OperatorConfig[];
  substitutions: Record<string, string>;
  secrets: Record<string, SecretConfig>;
  /** The Secret that the controller takes sops' keys from. */
  decryption: { secretRef: { name: string; namespace?: string | undefined } } | undefined;
  /** These two are from `images`. Each operator has the rest in its `imagePolicy`. */
  mirror: string | undefined;
  platform: string | undefined;
  unmanagedCRDs: string[];
  vendorDir: string;
  generate: { out: string } | undefined;
}

export function environmentNames(file: ConfigFile): string[] {
  return Object.keys(file.raw.environments ?? {});
}

/** One place in `lading.yaml` that can have operators and their surroundings: the top level, or an environment. */
export interface Scope {
  path: Path;
  environment: string | undefined;
  raw: NonNullable<RawConfig["environments"]>[string];
}

/**
 * The scopes that an environment sees, each overriding those before it: the top level, those that it extends, and its
 * own.
 */
export function scopesFor(file: ConfigFile, environment: string | undefined): Scope[] {
  const known = environmentNames(file);
  const chain: Scope[] = [];
  for (let name = environment; name !== undefined; name = chain[0]?.raw.extends) {
    const place = chain[0] && file.placeOf([...chain[0].path, "extends"]);
    const raw = known.includes(name) ? file.raw.environments?.[name] : undefined;
    if (!raw) throw unknownName("environment", name, known, place ? "invalid-config" : "usage", place);
    if (chain.some((scope) => scope.environment === name)) {
      const cycle = [...chain.map((scope) => scope.environment).reverse(), name].join(" extends ");
      throw new LadingError("invalid-config", `environments extend each other in a cycle: ${cycle}`, { place });
    }
    chain.unshift({ path: ["environments", name], environment: name, raw });
  }
  return [{ path: [], environment: undefined, raw: file.raw }, ...chain];
}

/** The scope whose value for these keys the environment gets, or else the top level. */
export function scopeSetting(file: ConfigFile, environment: string | undefined, ...keys: Path): Scope {
  const scopes = scopesFor(file, environment);
  return scopes.findLast(({ raw }) => valueAt(raw, ...keys) !== undefined) ?? (scopes[0] as Scope);
}

export function resolveConfig(file: ConfigFile, environment?: string): Config {
  const { raw } = file;
  const layers = scopesFor(file, environment).map((scope) => scope.raw);
  const last = <Key extends keyof Scope["raw"]>(key: Key) =>
    layers.findLast((layer) => layer[key] !== undefined)?.[key];
  const joined = <Key extends "substitutions" | "secrets" | "update" | "images">(
    key: Key,
  ): NonNullable<Scope["raw"][Key]> =>
    Object.fromEntries(layers.flatMap((layer) => Object.entries(layer[key] ?? {}))) as NonNullable<Scope["raw"][Key]>;
  const names = unique(layers.flatMap(({ operators }) => Object.keys(operators ?? {})));
  const merged = names.map((name) => {
    const path = [...scopeSetting(file, environment, "operators", name).path, "operators", name];
    const value = layers.map(({ operators }) => valueAt(operators, name)).reduce(mergeOperator, undefined);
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
    // A disabled operator is dropped from `needs`: the cluster gets it some other way, or does not need it.
    const needs = unique(entry.needs ?? []).filter((needed) => enabled.some((other) => other.name === needed));
    const update = { ...joined("update"), ...entry.update };
    const placeOf = (...keys: Path) => file.placeOf([...path, ...keys]);
    return resolveOperator(name, { ...entry, needs, update }, placeOf, joined("images"));
  });
  if (joined("images").pin === false && joined("images").verify) {
    const place = file.placeOf([...scopeSetting(file, environment, "images", "pin").path, "images", "pin"]);
    throw new LadingError("invalid-config", "`images.verify` needs `pin`, since a tag can move after it was verified", {
      place,
      hint: "Remove `pin: false`, or add `verify: false` beside it.",
    });
  }
  const vendorDir = innerFolder(raw.vendorDir ?? "vendored", file.placeOf(["vendorDir"]));
  for (const operator of operators) assertOutsideVendorDir(operator, vendorDir);
  const { mirror, platform } = imagePolicyFor(joined("images"), undefined);
  return {
    name: raw.name,
    environment,
    context: layers.at(-1)?.context,
    kubernetes: last("kubernetes")?.replace(/^v/, ""),
    operators,
    substitutions: joined("substitutions"),
    secrets: joined("secrets"),
    decryption: last("decryption"),
    mirror,
    platform,
    unmanagedCRDs: unique(last("unmanagedCRDs") ?? []),
    vendorDir,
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
  const folder = portablePath(written);
  if (!innerPath.safeParse(folder).success) {
    throw new LadingError("invalid-config", `${written} is not a folder inside the project`, { place });
  }
  return folder;
}

/** Refuses a local source that overlaps the vendor folder, since each pull would vendor the previous pull's files. */
function assertOutsideVendorDir({ name, releases, place }: OperatorConfig, vendorDir: string): void {
  const paths = releases.flatMap(({ source }) => (source.type === "path" ? source.paths.map(portablePath) : []));
  const overlaps = (path: string) => `${vendorDir}/`.startsWith(`${path}/`) || path.startsWith(`${vendorDir}/`);
  const path = paths.find((one) => one === "." || overlaps(one));
  if (path === undefined) return;
  throw new LadingError("invalid-config", `operator ${name} reads ${path}, and Lading writes to ${vendorDir}`, {
    place,
    hint: "Keep your own manifests in a folder of their own.",
  });
}

const resolved = new WeakMap<ConfigFile, readonly Config[]>();

/** The config without an environment, and then that of each environment. */
export const allConfigs = (file: ConfigFile): readonly Config[] =>
  cached(resolved, file, () => [undefined, ...environmentNames(file)].map((name) => resolveConfig(file, name)));

export function assertKnownOperators(names: readonly string[], known: string[]): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw unknownName("operator", unknown, unique(known), "unknown-operator");
}
