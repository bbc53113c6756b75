import { existsSync } from "node:fs";
import { posix, resolve } from "node:path";
import { unique } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { parseJson, sameJson, valueAt } from "../base/json.js";
import { decodeText } from "../base/system/encoding.js";
import { BUILTIN_KINDS, type KindInfo } from "../manifest/kinds.js";
import { NOTES_FILES } from "../manifest/release-forms.js";
import { matchesGlob } from "../manifest/selector.js";
import { hasTwoForms, type NamedComponent, publishedIn, vendoredManifest, withTextsInMemory } from "./component.js";
import { type Config, environmentNames, resolveConfig, unknownName } from "./config/config.js";
import { type ConfigFile, readConfigFile } from "./config/file.js";
import type { ImagePolicy } from "./config/supply-chain.js";
import { allCopies, type Copy, copiesOf, recordedInputs, UNVERSIONED } from "./copies.js";
import { type Lock, type LockedCopy, matchesDigest, readLock, type WrittenFile } from "./files/lock.js";
import { readBytes } from "./files/read.js";
import { settleFiles } from "./files/transaction.js";
import { imageRulesFor, needsImageRecord } from "./images.js";
import { namesUsedIn, secretNamesOf } from "./secrets/names.js";
import { mergeSources, parseSources, sourcesNamed } from "./secrets/sources.js";
import { CHART_FORMAT, formatVersionFor, SECRETS_FORMAT } from "./settings/format-version.js";
import { settingsOf } from "./settings/settings.js";

/** A project on disk, as one environment (or none) sees it. */
export interface Workspace {
  /** The project's folder, as an absolute path. */
  dir: string;
  file: ConfigFile;
  config: Config;
  lock: Lock | undefined;
  /** Files that a pull is about to write, which are read in place of those on disk. */
  staged?: ReadonlyMap<string, Buffer> | undefined;
}

export function openWorkspace(folder: string, environment?: string): Workspace {
  const dir = resolve(folder);
  settleFiles(dir);
  const file = readConfigFile(dir);
  return { dir, file, config: resolveConfig(file, environment), lock: readLock(dir) };
}

/** The copies of an operator that this environment can read, the pinned one first. */
export function copiesFor(workspace: Workspace, name: string): [Copy, ...Copy[]] {
  const { file, config, lock } = workspace;
  const operators = config.operators.filter((operator) => operator.name === name);
  const [pinned, ...others] = copiesOf(file, { ...config, operators }, lock);
  if (!pinned) {
    const known = config.operators.map((operator) => operator.name);
    throw unknownName("operator", name, known, "unknown-operator");
  }
  const own = new Set([pinned, ...others].map((copy) => copy.inputs.version));
  // A version that only another environment pins is vendored too, so it can be read here.
  const shared = allCopies(file, lock)
    .filter((copy) => copy.operator.name === name && !copy.key.includes("@") && !own.has(copy.inputs.version))
    .filter((copy) => !lockedCopyOf(workspace, copy)?.resolved?.unrendered)
    .map((copy) => ({ ...copy, operator: pinned.operator }));
  return [pinned, ...others, ...shared];
}

/** The copy at `version`, or the pinned one, with its entry in the lock. */
export function findCopy(workspace: Workspace, name: string, version?: string): { copy: Copy; locked: LockedCopy } {
  const copies = copiesFor(workspace, name);
  const versionOf = (copy: Copy) => copy.inputs.version ?? UNVERSIONED;
  const copy = version === undefined ? copies[0] : copies.find((candidate) => versionOf(candidate) === version);
  if (!copy) {
    const vendored = unique(copies.map(versionOf)).join(", ");
    throw new LadingError("unknown-version", `${name} ${version} is not vendored: there is ${vendored}`, {
      hint: "Add it to `alsoVendor` in lading.yaml, and run `lading pull`.",
    });
  }
  const locked = lockedCopyOf(workspace, copy);
  if (!locked) throw outOfDate(`${workspace.file.name} asks for ${name} ${copy.key}, which lading.lock does not have`);
  if (!sameJson(locked.inputs, recordedInputs(copy))) {
    throw outOfDate(`${workspace.file.name} has other settings for ${name} ${copy.key} than lading.lock`);
  }
  if (locked.resolved?.unrendered) {
    const environments = environmentNames(workspace.file).join(", ");
    throw new LadingError(
      "needs-environment",
      `${name} ${copy.key} is vendored only for environments: ${copy.inputs.source.type === "module" ? "its module fails" : "its chart cannot be rendered"} without their values`,
      {
        place: copy.operator.place,
        hint: `Choose one with --env: ${environments}. \`lading pull\` shows what it lacks.`,
      },
    );
  }
  return { copy, locked };
}

export function lockedCopyOf({ lock }: Workspace, copy: Copy): LockedCopy | undefined {
  return valueAt(lock?.operators, copy.operator.name, copy.key) as LockedCopy | undefined;
}

function outOfDate(cause: string, file?: string): LadingError {
  return new LadingError("out-of-date", cause, { place: file ? { file } : undefined, hint: "Run `lading pull`." });
}

/** The bytes of a file that the lock lists, if they are still those that it records. */
export function readLockedFile(workspace: Workspace, { path, sha256 }: WrittenFile): Buffer {
  const staged = workspace.staged?.get(path);
  if (staged) return staged;
  if (!existsSync(resolve(workspace.dir, path)))
    throw outOfDate("lading.lock lists this file, but it is missing", path);
  const bytes = readBytes(workspace.dir, path);
  if (!matchesDigest(bytes, sha256)) throw outOfDate("this file differs from what lading.lock records", path);
  return bytes;
}

/** Its named secrets have no sources yet: `withNamedSources` reads those. */
export function loadComponent(workspace: Workspace, name: string, version?: string): NamedComponent {
  return withTextsInMemory(openComponent(workspace, name, version));
}

/**
 * The same, but it holds no manifest in memory: each use of a text reads its file, and verifies that against the lock.
 */
export function openComponent(workspace: Workspace, name: string, version?: string): NamedComponent {
  const { copy, locked } = findCopy(workspace, name, version);
  const { content, ...named } = openVendored(workspace, copy, locked);
  const lists = { own: copy.operator.images, published: publishedIn(locked).images };
  const images = imageRulesFor(imagePolicyOf(copy, locked), lists, locked);
  const formatVersion = Math.max(content.formatVersion, formatVersionFor({ images }));
  return { ...named, content: { ...content, formatVersion, ...(images && { images }) } };
}

/** A copy's component, before the project's `images` and the lock's digests are added to it. */
export function loadVendored(workspace: Workspace, copy: Copy, locked: LockedCopy): NamedComponent {
  return withTextsInMemory(openVendored(workspace, copy, locked));
}

function openVendored(workspace: Workspace, copy: Copy, locked: LockedCopy): NamedComponent {
  const { operator, inputs } = copy;
  const { name } = operator;
  const textOf = (file: WrittenFile) => decodeText(readLockedFile(workspace, file), file.path);
  const [schemas, chart, render, sources] = ["schemas", "chart", "render", "secrets"].map((role) =>
    locked.files.find((f) => f.role === role),
  );
  const manifests = locked.files
    .filter((file) => !file.role)
    .map((file) => vendoredManifest(posix.basename(file.path), file.sha256, () => textOf(file)));
  const published = publishedIn(locked);
  // The settings in lading.yaml override those of a published component.
  const written = { ...settingsOf(published), ...settingsOf(operator) };
  const { earlier } = locked;
  const settings = written.upgrade && earlier ? { ...written, upgrade: { ...written.upgrade, earlier } } : written;
  const kinds = capturedKinds(workspace, manifests);
  const named = secretNamesOf(workspace.file.raw);
  const { substitute } = settings;
  const variables = [...named.keys()].filter((one) => !substitute?.exceptNames?.some((glob) => matchesGlob(glob, one)));
  const texts = substitute && variables.length > 0 ? manifests.map(({ text }) => text) : [];
  const secrets = mergeSources(
    sources && parseSources(parseJson(textOf(sources)), sources.path),
    sourcesNamed(namesUsedIn(texts, variables), named),
  );
  const hooks = inputs.source.type === "helm" || published.hooks;
  const [install, upgrade] = [NOTES_FILES.install, NOTES_FILES.upgrade].map((name) => {
    const file = locked.files.find(({ role, path }) => role === "notes" && posix.basename(path) === name);
    return file && textOf(file).trimEnd();
  });
  return {
    name,
    needs: operator.needs,
    folder: posix.dirname(locked.files[0]?.path ?? name),
    content: {
      formatVersion: Math.max(
        formatVersionFor(settings),
        secrets ? SECRETS_FORMAT : hasTwoForms(locked) ? CHART_FORMAT : 1,
      ),
      version: inputs.version,
      ...settings,
      hooks,
      upgradeRefusal: locked.resolved?.upgradeRefusal ?? published.upgradeRefusal,
      kubeVersion: locked.resolved?.kubeVersion ?? published.kubeVersion,
      notes: (install ?? upgrade) === undefined ? undefined : { install, upgrade },
      kinds: published.kinds ? { ...published.kinds, ...kinds } : kinds,
      manifests,
      secrets,
      schemas: schemas && textOf(schemas),
      chart: chart &&
        render && { archive: readLockedFile(workspace, chart).toString("base64"), render: textOf(render) },
    },
  };
}

/** A version that only other environments install has pins only if one of those asks for them. */
function imagePolicyOf({ operator, inputs, key }: Copy, { images }: LockedCopy): ImagePolicy {
  const policy = operator.imagePolicy;
  if (!operator.releases.some(({ version }) => version === inputs.version))
    return { ...policy, pin: policy.pin && images?.pins !== undefined, platform: undefined, verify: undefined };
  if (needsImageRecord(policy) && !(policy.pin ? images?.pins : images))
    throw outOfDate(`${operator.name} ${key} was pulled before \`images\` was set`);
  return policy;
}

/** The pinned version of every operator. */
export function loadComponents(workspace: Workspace): NamedComponent[] {
  return workspace.config.operators.map((operator) => loadComponent(workspace, operator.name));
}

/**
 * The captured kinds that the manifests mention. Others are left out, so that an unrelated capture changes no
 * component.
 */
function capturedKinds(workspace: Workspace, manifests: { text: string }[]): Record<string, KindInfo> | undefined {
  const captured = Object.values(workspace.lock?.captures ?? {})
    .flatMap((capture) => Object.entries(capture.kinds))
    .filter(([groupKind]) => !BUILTIN_KINDS.has(groupKind));
  const texts = captured.length > 0 ? manifests.map(({ text }) => text) : [];
  const used = captured.filter(([groupKind]) => {
    const [kind = "", ...group] = groupKind.split(".");
    return texts.some((text) => text.includes(group.join(".")) && text.includes(kind));
  });
  return used.length > 0 ? Object.fromEntries(used) : undefined;
}
