import { groupBy } from "../../../base/collections.js";
import { isRecord, listAt, recordAt, textAt, valueAt } from "../../../base/json.js";
import { decodeText } from "../../../base/system/encoding.js";
import { mergeValues, readLayers, type Values } from "./layers.js";

/** A chart or a subchart. One that is a dependency under two aliases is two of these. */
export interface ChartNode {
  /** The key of its values in its parent's: its alias, or else its name. */
  key: string;
  /** By path from the chart's folder, without those of subcharts. */
  files: ReadonlyMap<string, Buffer>;
  /** Paths in the parent's values. The first that holds a boolean turns the subchart on or off. */
  conditions: string[][];
  tags: string[];
  /** Its `values.yaml`, merged over those of its subcharts. */
  defaults: Values;
  subcharts: ChartNode[];
}

const SUBCHART_FOLDER = /^charts\/[^/_.][^/]*\//;

/** `all` holds the files of a chart and of its unpacked subcharts. */
export function readChart(all: ReadonlyMap<string, Buffer>): ChartNode {
  const folders = groupBy(all, ([path]) => SUBCHART_FOLDER.exec(path)?.[0] ?? "");
  const files = new Map(folders.get(""));
  const read = (name: string) => readLayers([{ name, text: decodeText(files.get(name) ?? Buffer.alloc(0), name) }]);
  const metadata = { ...read("Chart.yaml"), ...read("requirements.yaml") };
  const subcharts = [...folders]
    .filter(([folder]) => folder !== "")
    .map(([folder, entries]) => readChart(new Map(entries.map(([path, bytes]) => [path.slice(folder.length), bytes]))))
    .flatMap((subchart) => {
      const declared = listAt(metadata, "dependencies").filter((entry) => textAt(entry, "name") === subchart.key);
      return declared.length > 0 ? declared.map((entry) => asDependency(subchart, entry)) : [subchart];
    });
  const inherited = Object.fromEntries(subcharts.map(({ key, defaults }) => [key, defaults]));
  const defaults = mergeValues(inherited, read("values.yaml"));
  return { key: textAt(metadata, "name") ?? "", files, conditions: [], tags: [], defaults, subcharts };
}

function asDependency(subchart: ChartNode, entry: unknown): ChartNode {
  const conditions = (textAt(entry, "condition") ?? "").split(",").filter((path) => path.trim() !== "");
  return {
    ...subchart,
    key: textAt(entry, "alias") ?? subchart.key,
    conditions: conditions.map((path) => path.trim().split(".")),
    tags: listAt(entry, "tags").map(String),
  };
}

/** The values with each chart's `global` passed down to its subcharts, as templates see them. */
export function withGlobals(chart: ChartNode, values: Values): Values {
  const own = chart.subcharts.map((subchart) => {
    const given = mergeValues(recordAt(values, subchart.key), isRecord(values.global) ? { global: values.global } : {});
    return [subchart.key, withGlobals(subchart, given)];
  });
  return { ...values, ...Object.fromEntries(own) };
}

export function isDisabled({ conditions, tags }: ChartNode, parentValues: unknown, allValues: Values): boolean {
  const isBoolean = (value: unknown) => typeof value === "boolean";
  const condition = conditions.map((path) => valueAt(parentValues, ...path)).find(isBoolean);
  const switches = condition === undefined ? tags.map((tag) => valueAt(allValues, "tags", tag)) : [condition];
  return switches.includes(false) && !switches.includes(true);
}
