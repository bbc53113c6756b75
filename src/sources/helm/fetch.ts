import { pause } from "../../base/async/deadline.js";
import { sha256 } from "../../base/digest.js";
import { LadingError } from "../../base/errors.js";
import { isRecord } from "../../base/json.js";
import { decodeText } from "../../base/system/encoding.js";
import type { KubeObject } from "../../manifest/object.js";
import { selects } from "../../manifest/selector.js";
import { writeYaml } from "../../manifest/yaml.js";
import type { Source } from "../../project/config/config.js";
import { localFile, portablePath } from "../../project/files/local-files.js";
import { readBytes } from "../../project/files/read.js";
import { readHelmOutput } from "../../tools/helm/output.js";
import { writeRecipe } from "../../tools/helm/recipe.js";
import { type RenderInputs, renderChart } from "../../tools/helm/template.js";
import { resolveProgram } from "../../tools/programs.js";
import type { SourceContext, SourceResult } from "../source.js";
import { builtinApis, minorNumberOf, NEWEST_KNOWN_MINOR } from "./apis.js";
import { chartVersion, readLocalChart, unpackChart } from "./archive.js";
import { findNondeterministicCalls } from "./nondeterministic-calls.js";
import { chartFiles, toParts } from "./parts.js";
import { makePlaceholders } from "./placeholders.js";
import { downloadChart, isLocalChart, versionSpellings } from "./repository.js";
import { compareRenders, describeVariations, type RenderComparison, withFields } from "./variation.js";

type HelmSource = Extract<Source, { type: "helm" }>;

/** What charts are rendered for without `kubernetes`. Helm's own default differs from one build to the next. */
const DEFAULT_KUBERNETES = "1.34.3";

export async function fetchChart(source: HelmSource, context: SourceContext): Promise<SourceResult> {
  const { dir, operator, inputs, locked, signal, report } = context;
  const chart = isLocalChart(source)
    ? { ...readLocalChart(dir, source.chart), url: undefined }
    : { ...(await downloadChart(source, inputs.version ?? "", context)), localFiles: [] };
  const digest = sha256(chart.bytes);
  // Helm's version is left out on purpose: a teammate with another Helm must not change the vendored files.
  if (locked && (!chart.url || locked.resolved?.chart === digest)) return "unchanged";

  const origin = chart.url ?? portablePath(source.chart);
  const files = unpackChart(chart.bytes, origin);
  const version = chartVersion(files, origin);
  if (inputs.version !== undefined && !versionSpellings(inputs.version).includes(version)) {
    throw new LadingError(
      "version-mismatch",
      `${operator} is pinned to ${inputs.version}, but ${origin} is ${version}`,
      {
        hint: "`version` is the chart's own version, not its appVersion. A local chart needs none.",
      },
    );
  }
  const valuesFiles = (source.valuesFiles ?? [])
    .map(portablePath)
    .map((path) => ({ path, bytes: readBytes(dir, path) }));
  const kubernetes = (inputs.kubernetes ?? DEFAULT_KUBERNETES).replace(/^\d+\.\d+$/, "$&.0");
  if (minorNumberOf(kubernetes) > NEWEST_KNOWN_MINOR) {
    const message = `${operator}: Lading knows the built-in APIs up to Kubernetes 1.${NEWEST_KNOWN_MINOR}, so the chart is not told of any that are new in ${kubernetes}. List those that it checks for in \`helm.apiVersions\`.`;
    report({ type: "warning", message });
  }
  const render: RenderInputs = {
    release: source.release,
    namespace: inputs.namespace ?? "default",
    kubernetes,
    apiVersions: [...builtinApis(kubernetes), ...(source.apiVersions ?? [])],
    // Each goes to Helm as a file of its own, so that Helm's rules for merging, `null` and numbers apply.
    values: [
      ...valuesFiles.map(({ path, bytes }) => ({ name: path, text: decodeText(bytes, path) })),
      ...(isRecord(source.values) ? [{ name: "helm.values", text: writeYaml(source.values) }] : []),
    ],
  };

  const helm = await resolveProgram("helm", { signal, report });
  const { warnings, readsClock } = findNondeterministicCalls(files);
  const first = await renderChart(helm.path, chart.bytes, render, signal);
  // Two renders within one second would hide a timestamp in some pulls and not in others.
  if (readsClock) await pause(1001 - (Date.now() % 1000), signal);
  const second = await renderChart(helm.path, chart.bytes, render, signal);
  for (const warning of [...first.warnings.map((line) => `Helm says: ${line}`), ...warnings]) {
    report({ type: "warning", message: `${operator}: ${warning}` });
  }

  const comparison = compareRenders(readHelmOutput(first.text), readHelmOutput(second.text), (object) =>
    isExcluded(object, context),
  );
  assertVendorable(comparison, context);
  const fields = makePlaceholders(comparison.variations);
  const parts = toParts(withFields(comparison.normalized, fields), origin);
  if (parts.length === 0) throw new LadingError("no-manifests", `${origin} renders no objects with these values`);
  const localFiles = [...chart.localFiles, ...valuesFiles.map(({ path, bytes }) => localFile(path, bytes))];
  return {
    parts,
    extras: fields.length > 0 ? chartFiles(chart.bytes, writeRecipe(render, fields)) : [],
    downloads: chart.url === undefined ? undefined : [{ url: chart.url, sha256: digest }],
    localFiles: localFiles.length > 0 ? localFiles : undefined,
    resolved: { chart: digest, chartVersion: version, helm: helm.version, kubernetes },
  };
}

function isExcluded(object: KubeObject, { inputs }: SourceContext): boolean {
  const placed = {
    ...object,
    metadata: { ...object.metadata, namespace: object.metadata.namespace || inputs.namespace || "" },
  };
  return inputs.exclude.some((selector) => selects(selector, object) || selects(selector, placed));
}

function assertVendorable(
  { variations, structuralDifferences }: RenderComparison,
  { operator, inputs }: SourceContext,
): void {
  if (structuralDifferences.length === 0 && (inputs.volatile || variations.length === 0)) return;
  throw new LadingError("volatile-chart", `the chart of ${operator} gives other output each time it is rendered`, {
    details: inputs.volatile ? structuralDifferences : [...describeVariations(variations), ...structuralDifferences],
    hint:
      structuralDifferences.length > 0
        ? "Names, keys and list lengths cannot be generated at install time. Set them in the chart's values, or `exclude` the objects."
        : "Set `volatile: true` on the operator to have these generated at install time, or set them in the chart's values.",
  });
}
