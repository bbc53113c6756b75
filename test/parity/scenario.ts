import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import semver from "semver";
import { parseDocument } from "yaml";
import { unique } from "../../src/base/collections.js";
import { sha256 } from "../../src/base/digest.js";
import { canonicalJson } from "../../src/base/json.js";
import { literalPattern } from "../../src/base/text.js";
import { BUILTIN_KINDS, kindsDefinedBy, withScope } from "../../src/manifest/kinds.js";
import { groupKindOf, idOf, isSecret, type KubeObject, refOf } from "../../src/manifest/object.js";
import { readArchive } from "../../src/tools/archive.js";
import { writeFiles } from "../support/files.js";
import { findChangeOfValues } from "./change-of-values.js";
import { differingFields, fieldKey, patternOf, wordsIn } from "./fields.js";
import { helmTemplate } from "./helm.js";
import { readYaml, type Subject } from "./subject.js";

/** A chart's folder and files of values, relative to the scenario's folder. */
export interface Release {
  chart: string;
  version: string;
  valuesFiles: string[];
}

/** Why a field differs from one render to the next. */
export interface Variation {
  cause: "random" | "clock" | "revision";
  /** The words in it that do not vary. Absent if even the punctuation between them does. */
  constant: string[] | undefined;
}

type Render = Map<string, KubeObject>;

/** What both tools are taken through, and what `helm template` says of it. Nothing here comes from Lading's rendering. */
export interface Scenario extends Pick<Subject, "name" | "needs" | "settings"> {
  dir: string;
  /** `change` is absent if no value was found to have an effect. */
  releases: { install: Release; change: Release | undefined; upgrade: Release };
  /** The objects of the first release as an install and as an upgrade, and those of the last. */
  renders: { install: Render; reinstall: Render; upgrade: Render };
  /** By `fieldKey`. */
  variations: Map<string, Variation>;
  /** An object's id, with a fixed text in place of a revision number in its name. */
  idOf(object: KubeObject): string;
}

/** The upgrade adds this object, so that it changes something in any chart, and the rollback has something to prune. */
const ADDED_TEMPLATE = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: added-by-upgrade }\n";

const RANDOM_FUNCTIONS = /\b(rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|shuffle|htpasswd|bcrypt|encryptAES)\b/;

const OTHER_REVISION = "987654";

/** Edits that make a template see another time, or another revision. Each applies to the code between `{{` and `}}`. */
const PROBES = {
  clock: (code: string) => code.replace(/(?<![\w.$])now\b/g, "(dateModify `9999h31m29s` now)"),
  revision: (code: string) => code.replace(/[\w.$]*\.Release\.Revision\b/g, OTHER_REVISION),
};

/** Writes the charts and values of each stage to `dir`, and finds the fields that differ between any two runs. */
export async function prepareScenario(subject: Subject, dir: string): Promise<Scenario> {
  const { name, needs, settings } = subject;
  const valuesFiles = subject.values.map((_, index) => `values-${index}.yaml`);
  writeFiles(dir, Object.fromEntries(valuesFiles.map((file, index) => [file, subject.values[index]])));
  copyChart(subject.chart, join(dir, "first"));
  copyChart(subject.next ?? subject.chart, join(dir, "second"));
  if (!subject.next) turnIntoUpgrade(join(dir, "second"));
  const releaseOf = (chart: string, files: string[]): Release => ({
    chart,
    version: `${readYaml(join(dir, chart, "Chart.yaml")).version}`,
    valuesFiles: files,
  });

  const revisionNames = new Map<string, RegExp>();
  const stableId = (object: KubeObject) => {
    const id = idOf(refOf(object));
    return [...revisionNames].find(([, pattern]) => pattern.test(id))?.[0] ?? id;
  };
  async function render(release: Release, isUpgrade = false): Promise<KubeObject[]> {
    const objects = (await helmTemplate(dir, name, release, isUpgrade)).map(({ object }) => object);
    const kinds = new Map([...BUILTIN_KINDS, ...kindsDefinedBy([...objects, ...needs])]);
    const unknown = { plural: "", namespaced: true };
    return objects.map((object) => asStored(withScope(object, kinds.get(groupKindOf(object)) ?? unknown, name)));
  }
  const byId = (objects: KubeObject[]): Render => new Map(objects.map((object) => [stableId(object), object]));

  // Renders are most of the cost, so none is made for what the chart does not use.
  const mentions = ({ chart }: Release, pattern: RegExp) =>
    filesOf(join(dir, chart)).some(([, bytes]) => pattern.test(`${bytes}`));

  const variations = new Map<string, Variation>();
  async function renderAndProbe(release: Release, isUpgrade: boolean): Promise<KubeObject[]> {
    const objects = await render(release, isUpgrade);
    if (mentions(release, RANDOM_FUNCTIONS))
      addVariations(variations, "random", byId(objects), byId(await render(release, isUpgrade)));
    for (const [cause, edit] of Object.entries(PROBES)) {
      const chart = `${release.chart}-${cause}`;
      if (!copyWithEdit(join(dir, release.chart), join(dir, chart), edit)) continue;
      const probed = await render({ ...release, chart }, isUpgrade);
      for (const id of probed.map((object) => idOf(refOf(object))).filter((id) => id.includes(OTHER_REVISION))) {
        const pattern = new RegExp(`^${literalPattern(id).replace(OTHER_REVISION, "\\d+")}$`);
        revisionNames.set(id.replace(OTHER_REVISION, "<revision>"), pattern);
      }
      addVariations(variations, cause, byId(objects), byId(probed));
    }
    return objects;
  }

  const install = releaseOf("first", valuesFiles);
  const installed = await renderAndProbe(install, false);
  const changedFiles = [...valuesFiles, "change.yaml"];
  async function effectOf(values: object): Promise<string | undefined> {
    writeFiles(dir, { "change.yaml": JSON.stringify(values) });
    const isUnchanged = Object.keys(values).length === 0;
    const objects = isUnchanged ? installed : await render(releaseOf("first", changedFiles)).catch(() => undefined);
    // A value that turns the whole chart off would leave nothing to compare.
    return objects?.length ? steadyDigest(byId(objects), variations) : undefined;
  }
  const change = subject.change ?? JSON.stringify(await findChangeOfValues(join(dir, "first"), effectOf));
  writeFiles(dir, { "change.yaml": change ?? "{}" });
  const upgrade = releaseOf("second", changedFiles);
  const upgraded = await renderAndProbe(upgrade, true);
  const reinstalled = mentions(install, /\.Is(Install|Upgrade)\b/) ? await render(install, true) : installed;
  return {
    name,
    needs,
    settings,
    dir,
    releases: { install, change: change ? releaseOf("first", changedFiles) : undefined, upgrade },
    renders: { install: byId(installed), reinstall: byId(reinstalled), upgrade: byId(upgraded) },
    variations,
    idOf: stableId,
  };
}

const copyChart = (from: string, to: string) => cpSync(from, to, { recursive: true, dereference: true });

function turnIntoUpgrade(chart: string): void {
  const metadata = parseDocument(readFileSync(join(chart, "Chart.yaml"), "utf8"));
  for (const key of ["version", "appVersion"]) {
    const version = `${metadata.get(key)}`;
    const parsed = key === "version" ? semver.coerce(version) : semver.parse(version);
    if (parsed) metadata.set(key, `${/^v?/.exec(version)?.[0]}${parsed.major}.${parsed.minor}.${parsed.patch + 1}`);
  }
  writeFiles(chart, { "Chart.yaml": metadata.toString(), "templates/added-by-upgrade.yaml": ADDED_TEMPLATE });
}

/** The files of a chart, with packed subcharts unpacked. */
function filesOf(chart: string): [string, Buffer][] {
  const unpack = ([path, bytes]: [string, Buffer]): [string, Buffer][] =>
    /(^|\/)charts\/[^/]+\.tgz$/.test(path)
      ? [...readArchive(bytes, path)].flatMap(([entry, content]) => unpack([join(path, "..", entry), content]))
      : [[path, bytes]];
  const entries = readdirSync(chart, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return paths.flatMap((path) => unpack([path.slice(chart.length + 1), readFileSync(path)]));
}

/** Copies a chart with its templates' code edited, unless the edit changes nothing. Strings and comments are left alone. */
function copyWithEdit(from: string, to: string, edit: (code: string) => string): boolean {
  const editAction = (action: string) =>
    action.replace(/("(?:\\.|[^"\\])*"|`[^`]*`|\/\*.*?\*\/)|[^"`/]+/gs, (part, quoted) => quoted ?? edit(part));
  const files = filesOf(from).map(([path, bytes]) => {
    const isTemplate = /(^|\/)(templates\/|values\.yaml$)/.test(path);
    return { path, bytes, edited: isTemplate ? Buffer.from(`${bytes}`.replace(/\{\{.*?\}\}/gs, editAction)) : bytes };
  });
  if (files.every(({ bytes, edited }) => bytes.equals(edited))) return false;
  writeFiles(to, Object.fromEntries(files.map(({ path, edited }) => [path, edited])));
  return true;
}

/** The server stores a Secret's `stringData` under `data`. */
function asStored(object: KubeObject): KubeObject {
  if (!isSecret(object)) return object;
  const { stringData, ...rest } = object;
  const encoded = Object.entries(stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(`${text}`).toString("base64"),
  ]);
  return { ...rest, data: { ...rest.data, ...Object.fromEntries(encoded) } };
}

function addVariations(variations: Map<string, Variation>, cause: string, first: Render, second: Render): void {
  for (const [id, object] of first) {
    for (const { path, a, b } of second.has(id) ? differingFields(object, second.get(id)) : []) {
      const known = variations.get(fieldKey(id, path));
      if (known && known.cause !== cause) continue;
      // Two times can share a part, such as the minute or the century.
      const shared = wordsIn(a).filter(
        (word) => wordsIn(b).includes(word) && !(cause === "clock" && /^\d+$/.test(word)),
      );
      const hasPattern = patternOf(a, shared) === patternOf(b, shared) && (!known || known.constant !== undefined);
      const constant = hasPattern ? unique([...(known?.constant ?? []), ...shared]) : undefined;
      variations.set(fieldKey(id, path), { cause, constant });
    }
  }
}

/** A digest of all that does not vary in a render. */
function steadyDigest(render: Render, variations: ReadonlyMap<string, Variation>): string {
  const steady = (id: string, value: unknown, path: (string | number)[]): unknown => {
    if (typeof value !== "object" || value === null) return variations.has(fieldKey(id, path)) ? null : value;
    const keyOf = (key: string) => (Array.isArray(value) ? Number(key) : key);
    return Object.entries(value)
      .map(([key, part]) => [key, steady(id, part, [...path, keyOf(key)])])
      .sort();
  };
  const varying = [...variations.keys()].map((key) => key.split(" ")[0]);
  const objects = [...render].map(([id, object]) => [id, varying.includes(id) ? steady(id, object, []) : object]);
  return sha256(canonicalJson(Object.fromEntries(objects)));
}
