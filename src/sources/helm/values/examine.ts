import { sortBy, unique } from "../../../base/collections.js";
import { LadingError } from "../../../base/errors.js";
import { formatPath, isRecord, type Path, sameJson, startsWith, valueAt } from "../../../base/json.js";
import { listSome, nearest } from "../../../base/text.js";
import type { LockedValues } from "../../../project/files/lock.js";
import { type ChartNode, readChart, withGlobals } from "./charts.js";
import { defaultsInUse } from "./defaults.js";
import { leafPaths, mergeValues, readLayers, type Values } from "./layers.js";
import { Prober } from "./probes.js";
import { allKeys, readingOf, type ValuesKey } from "./reads.js";
import type { RenderedChart } from "./rendered-chart.js";
import { keySuggester, looksMisspelt } from "./suggest.js";
import { type Trace, traceValues } from "./trace.js";

/**
 * Finds the user's values that have no effect. A value that some branch of a template reads is in use or dormant, and
 * costs no render. The others are dead only if renders show that they make no difference.
 */
export async function examineValues(rendered: RenderedChart): Promise<LockedValues> {
  let chart: ChartNode;
  let values: Values;
  try {
    chart = readChart(rendered.files);
    values = readLayers(rendered.layers);
  } catch (error) {
    // Helm has accepted these files, so YAML that only Lading refuses must not fail the pull.
    if (!(error instanceof LadingError)) throw error;
    return { unchecked: `Lading cannot read ${error.place?.file ?? "them"} as Helm does` };
  }
  const trace = traceValues(chart, withGlobals(chart, mergeValues(chart.defaults, values)));
  const suspects = leafPaths(values).filter((path) => isSuspect(path, values, chart.defaults, trace));
  const prober = new Prober(rendered, values);
  const dead = await confirm(suspects, prober, trace, rendered);
  const suggest = dead.length > 0 ? keySuggester(trace.root, chart.defaults) : undefined;
  const undecided = listSome(prober.undecided.map(formatPath));
  // In a chart that prints all its values, a misspelt key changes the output like any other.
  const others = trace.root.used ? leafPaths(values).filter((path) => !dead.some((one) => sameJson(one, path))) : [];
  const doubtful = unique(others.flatMap((path) => describeMisspelling(path, trace.root, rendered.files) ?? []));
  const gaps = [
    ...(undecided ? [`it would take too many renders to decide on ${undecided}`] : []),
    ...(doubtful.length > 0 ? [`the chart prints all its values, and nothing else reads ${listSome(doubtful)}`] : []),
  ];
  return {
    dead:
      dead.length === 0
        ? undefined
        : sortBy(dead, formatPath).map((path) => {
            const guess = suggest?.(path);
            return { path: [...path], nearest: guess && formatPath(guess) };
          }),
    unchecked: gaps.join("; ") || undefined,
    defaults: defaultsInUse(chart.defaults, trace.root),
  };
}

/** Names the first key of `path` that is in no file of the chart, if the templates read a similar one in its place. */
function describeMisspelling(path: Path, root: ValuesKey, files: RenderedChart["files"]): string | undefined {
  let key = root;
  for (const [depth, step] of path.entries()) {
    const child = key.children.get(String(step));
    if (child) key = child;
    else {
      const guess = typeof step === "string" && step.length > 4 && nearest(step, key.children.keys());
      if (!guess || [...files.values()].some((bytes) => bytes.includes(step))) return undefined;
      return `\`${formatPath(path.slice(0, depth + 1))}\` (did you mean \`${formatPath([...key.path, guess])}\`?)`;
    }
  }
  return undefined;
}

function isSuspect(path: Path, values: Values, defaults: Values, { root, words }: Trace): boolean {
  const [value, preset] = [valueAt(values, ...path), valueAt(defaults, ...path)];
  if (sameJson(value, preset) || (isRecord(value) && isRecord(preset))) return false;
  const { direct, isNamed, isIndirect } = readingOf(root, path);
  // A template that goes through all entries of a map may skip some by their keys.
  if (direct) return direct === "active" && !isNamed && preset === undefined && looksMisspelt(root, path);
  if (!isIndirect) return true;
  // Where keys are computed, a render cannot tell dead from dormant. Only a key that the chart nowhere names is tried.
  const unknown = path.findIndex((_, index) => valueAt(defaults, ...path.slice(0, index + 1)) === undefined);
  if (unknown === -1 || words.has(String(path[unknown]))) return false;
  return unknown === 0 || Object.keys(valueAt(defaults, ...path.slice(0, unknown)) ?? {}).length > 0;
}

async function confirm(suspects: Path[], prober: Prober, { root }: Trace, rendered: RenderedChart): Promise<Path[]> {
  let paths = suspects;
  for (const { path: prefix, isChartRoot, used } of paths.length > 0 ? allKeys(root) : []) {
    const others = isChartRoot && used ? paths.filter((path) => !startsWith(path, prefix)) : paths;
    // With a few values it takes fewer renders to try them directly.
    if (paths.length - others.length > 1 && (await prober.takesAnyKey(prefix))) paths = others;
  }
  const { same, refused } = await prober.change(paths, false);
  const mayMatterByPresence = (path: Path) => readingOf(root, path).isInTestedMap && !looksMisspelt(root, path);
  const dead = [
    ...same.filter((path) => !mayMatterByPresence(path)),
    ...(await prober.remove([...same.filter(mayMatterByPresence), ...refused])),
  ];
  const tellsUpgrades =
    dead.length > 0 && [...rendered.files.values()].some((bytes) => /\.Is(Upgrade|Install)\b/.test(bytes.toString()));
  const indirect = tellsUpgrades ? dead.filter((path) => readingOf(root, path).isIndirect) : [];
  const onUpgrade = await prober.change(indirect, true);
  const cleared = new Set([...onUpgrade.same, ...onUpgrade.refused]);
  return dead.filter((path) => !indirect.includes(path) || cleared.has(path));
}
