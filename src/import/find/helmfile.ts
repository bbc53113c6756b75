import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { mapLimited } from "../../base/async/concurrency.js";
import { unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";
import {
  isRecord,
  listAt,
  mapScalars,
  type Path,
  parseJson,
  recordAt,
  sameJson,
  textAt,
  valueAt,
} from "../../base/json.js";
import { parseChunk } from "../../manifest/read.js";
import { splitDocuments } from "../../manifest/split.js";
import { portablePath } from "../../project/files/local-files.js";
import { readTextFile } from "../../project/files/read.js";
import { toName } from "../../pull/new-entry.js";
import type { ChartLocation } from "../../sources/helm/repository.js";
import type { Values } from "../../sources/helm/values/layers.js";
import { mergeValues, readLayers } from "../../sources/helm/values/layers.js";
import { readHelmOutput } from "../../tools/helm/output.js";
import { type HelmfileRun, runHelmfile } from "../../tools/helmfile.js";
import { withScratchFolder } from "../../tools/scratch.js";
import type { FoundRelease, ImportContext } from "../model.js";
import { withSetValue, withValueFromText } from "./set-values.js";

/** Keys of a release that change what it installs, and that an entry does not take over. */
const UNSUPPORTED = [
  "strategicMergePatches",
  "jsonPatches",
  "transformers",
  "dependencies",
  "hooks",
  "postRenderer",
  "forceNamespace",
];

export interface Helmfile {
  /** Each one's kubeconfig context. Empty if it has only the default environment. */
  environments: Map<string, string | undefined>;
  /** One for each release in each environment that installs it. */
  releases: FoundRelease[];
}

export async function readHelmfile(
  file: string,
  context: ImportContext,
  isWanted: (release: Pick<FoundRelease, "namespace" | "release">) => boolean,
  only: string | undefined,
): Promise<Helmfile> {
  if (!existsSync(file)) throw new LadingError("usage", `there is no helmfile at ${file}`);
  const runFor = (environment: string | undefined) => ({ ...context, file, environment });
  const first = await buildStates(runFor(only)).catch((error) => {
    if (only !== undefined || !(error instanceof LadingError)) throw error;
    const hint = `${error.hint} If it cannot be built without an environment, name any one with --helmfile-env: all are still imported.`;
    throw new LadingError(error.code, error.summary, { ...error, hint });
  });
  const declared = unique(first.flatMap(({ state }) => Object.keys(recordAt(state, "environments"))));
  const names = declared.some((name) => name !== "default") ? declared : [undefined];
  const helmfile: Helmfile = { environments: new Map(), releases: [] };
  for (const name of names) {
    const run = runFor(name);
    const states = name === only ? first : await buildStates(run);
    if (name !== undefined) {
      const contexts = states.map(
        ({ state }) =>
          textAt(state, "environments", name, "kubeContext") ?? textAt(state, "helmDefaults", "kubeContext"),
      );
      helmfile.environments.set(toName(name), contexts.find(Boolean));
    }
    helmfile.releases.push(...(await releasesIn(run, context, states, isWanted)));
  }
  return helmfile;
}

interface State {
  /** The folder of its file. */
  folder: string;
  state: unknown;
}

/** The helmfile and those that it includes, as helmfile resolves them. */
async function buildStates(run: HelmfileRun): Promise<State[]> {
  const text = await runHelmfile(run, ["build", "--embed-values"]);
  return splitDocuments(text, "helmfile's output").flatMap((chunk) => {
    const state = parseChunk(chunk, { file: "helmfile's output", line: chunk.line });
    const source = /^# +Source: (.*)$/m.exec(chunk.text)?.[1];
    return state ? { folder: dirname(source ?? run.file), state } : [];
  });
}

async function releasesIn(
  run: HelmfileRun,
  context: ImportContext,
  states: readonly State[],
  isWanted: (release: Pick<FoundRelease, "namespace" | "release">) => boolean,
): Promise<FoundRelease[]> {
  const listed = listAt(parseJson(await runHelmfile(run, ["list", "--output=json", "--skip-charts"])));
  const wanted = states
    .flatMap(({ folder, state }) => listAt(state, "releases").map((release) => ({ folder, state, release })))
    .filter(({ release }) => {
      const [name, namespace = ""] = [textAt(release, "name"), textAt(release, "namespace")];
      const row = listed.find((one) => textAt(one, "name") === name && textAt(one, "namespace") === namespace);
      const isInstalled = valueAt(row, "enabled") !== false && valueAt(release, "installed") !== false;
      return isInstalled && isWanted({ release: name ?? "", namespace: namespace || "default" });
    });
  if (wanted.length === 0) return [];
  if (states.some(({ state }) => listAt(state, "repositories").length > 0)) await runHelmfile(run, ["repos"]);

  return mapLimited(wanted, 2, async ({ folder, state, release }) => {
    const [name = "", namespace] = [textAt(release, "name"), textAt(release, "namespace")];
    const selector = [`--selector=name=${name}${namespace ? `,namespace=${namespace}` : ""}`, "--skip-deps"];
    const unsupported = UNSUPPORTED.filter((key) => valueAt(release, key) !== undefined);
    if (unsupported.length > 0)
      context.report({
        type: "warning",
        message: `${name}: its ${unsupported.join(" and ")} in the helmfile are not imported`,
      });

    const written = await valuesOf(run, selector);
    // Whatever is not in the plain values came from `secrets`, or from a `ref+` address.
    const plain = listAt(release, "values").filter(isRecord).reduce(mergeValues, {});
    const secretPaths: Path[] = [];
    mapScalars(written, (value, path) => sameJson(value, valueAt(plain, ...path)) || secretPaths.push(path));
    const location = locationOf(textAt(release, "chart") ?? "", state, folder, context.dir);
    const rendered = await runHelmfile(run, [
      "template",
      ...selector,
      "--skip-needs",
      "--no-hooks",
      `--kube-version=${context.kubernetes}`,
    ]).catch(() => undefined);
    context.signal.throwIfAborted();
    return {
      release: name,
      namespace: namespace || "default",
      chart: (textAt(release, "chart") ?? "").replace(/.*\//, ""),
      version: textAt(release, "version"),
      location,
      values: withSets(written, release, folder),
      secretPaths,
      apiVersions: [state, release].flatMap((one) => listAt(one, "apiVersions").map(String)),
      // One may start with a kubeconfig context.
      needs: listAt(release, "needs").map((need) => `${need}`.split("/").slice(-2).join("/").replace(/^\//, "")),
      environment: run.environment && toName(run.environment),
      reference:
        rendered === undefined
          ? { type: "none", cause: "`helmfile template` failed for it" }
          : {
              type: "manifest",
              name: "what `helmfile template` prints",
              objects: readHelmOutput(rendered).map(({ object }) => object),
            },
    } satisfies FoundRelease;
  });
}

/** Only this command resolves secrets and `ref+` addresses. It writes them to a file, which lasts for this call. */
function valuesOf(run: HelmfileRun, selector: readonly string[]): Promise<Values> {
  return withScratchFolder(async (folder) => {
    await runHelmfile(run, ["write-values", ...selector, `--output-file-template=${join(folder, "values.yaml")}`]);
    return readLayers([{ name: "helmfile's values", text: readTextFile(folder, "values.yaml") }]);
  });
}

function withSets(values: Values, release: unknown, folder: string): Values {
  const sets = ["set", "setString"].flatMap((key) =>
    listAt(release, key).map((one) => ({ one, isText: key === "setString" })),
  );
  return sets.reduce((all, { one, isText }) => {
    const [name = "", file, value] = ["name", "file", "value"].map((key) => textAt(one, key));
    if (file) return withValueFromText(all, name, readTextFile(folder, file));
    return withSetValue(all, name, value ?? listAt(one, "values").map(String), isText);
  }, values);
}

/** A chart that is named by a repository of the user's own `helm repo list` has no location here. */
function locationOf(chart: string, state: unknown, folder: string, dir: string): ChartLocation | undefined {
  if (chart.startsWith("oci://")) return { chart };
  if (existsSync(resolve(folder, chart))) return { chart: portablePath(relative(dir, resolve(folder, chart))) };
  const [alias, ...rest] = chart.split("/");
  const repository = listAt(state, "repositories").find((one) => textAt(one, "name") === alias);
  const url = textAt(repository, "url");
  return url
    ? { repo: valueAt(repository, "oci") === true ? url.replace(/^(oci:\/\/)?/, "oci://") : url, chart: rest.join("/") }
    : undefined;
}
