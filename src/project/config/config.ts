import { unique } from "../../base/collections.js";
import { LadingError, type Place } from "../../base/errors.js";
import { valueAt, withValueAt } from "../../base/json.js";
import { nearest } from "../../base/text.js";
import { portablePath } from "../files/local-files.js";
import { innerPath } from "../files/lock.js";
import { configError } from "./errors.js";
import type { ConfigFile } from "./file.js";
import { mergeOperator, type OperatorConfig, resolveOperator } from "./operator.js";
import { operatorSchema, type SecretConfig } from "./schema.js";

export type { OperatorConfig, Release, Source } from "./operator.js";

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
  decryption: { secretRef: { name: string } } | undefined;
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
    // A disabled operator is dropped from `needs`: the cluster gets it some other way, or does not need it.
    const needs = unique(entry.needs ?? []).filter((needed) => enabled.some((other) => other.name === needed));
    return resolveOperator(name, { ...entry, needs }, (...keys) => file.placeOf([...path, ...keys]));
  });
  const vendorDir = innerFolder(raw.vendorDir ?? "vendored", file.placeOf(["vendorDir"]));
  for (const operator of operators) assertOutsideVendorDir(operator, vendorDir);
  return {
    name: raw.name,
    environment,
    context: overrides?.context,
    kubernetes: (overrides?.kubernetes ?? raw.kubernetes)?.replace(/^v/, ""),
    operators,
    substitutions: { ...raw.substitutions, ...overrides?.substitutions },
    secrets: { ...raw.secrets, ...overrides?.secrets },
    decryption: overrides?.decryption ?? raw.decryption,
    unmanagedCRDs: unique(overrides?.unmanagedCRDs ?? raw.unmanagedCRDs ?? []),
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
