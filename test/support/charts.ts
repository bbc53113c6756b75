import { packChart } from "../../src/tools/helm/pack.js";
import { findProgram } from "../../src/tools/programs.js";
import { snapshot } from "./files.js";
import { isLong } from "./long.js";
import { fixture } from "./paths.js";

export const HELMS = ["3", "4"];

/** For tests that install what Helm rendered. How the two versions render is tested without a cluster. */
export const HELMS_ON_CLUSTER = isLong ? HELMS : ["4"];

export const helmProgram = (version) => findProgram("helm", { version });

/** The files of a chart with these templates, by their paths in the chart. */
export const chart = (templates, { version = "0.1.0", ...files } = {}) => ({
  "Chart.yaml": `apiVersion: v2\nname: demo\nversion: ${version}\n`,
  ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`templates/${name}.yaml`, text])),
  ...files,
});

export const fixtureChart = (name) => snapshot(fixture("helm", name));

/** A chart's files in a project's folder `chart`. */
export const inFolder = (files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`chart/${path}`, text]));

export const archive = (files) =>
  packChart(new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)])));

/** A template for a ConfigMap whose `data` is this flow-style text. */
export const configMap = (name, data) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata: { ${data} }\n`;
