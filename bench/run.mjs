// npm run bench -- [PART…] [--runs N] [--json]. docs/performance.md has the method.
import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { benchHelm, benchHelmfile } from "./charts.mjs";
import { benchController } from "./controller.mjs";
import { benchGenerate } from "./generate.mjs";
import internals from "./internals.mjs";
import { benchInstall, benchLatency } from "./kubectl.mjs";
import { benchOperatorCount } from "./operators.mjs";
import { benchPage } from "./page.mjs";
import { benchStart } from "./start.mjs";
import { benchTenfold } from "./tenfold.mjs";
import { benchUninstall } from "./uninstall.mjs";

const PARTS = {
  start: benchStart,
  install: benchInstall,
  helm: benchHelm,
  helmfile: benchHelmfile,
  generate: benchGenerate,
  page: benchPage,
  latency: benchLatency,
  tenfold: benchTenfold,
  operators: benchOperatorCount,
  uninstall: benchUninstall,
  controller: benchController,
};

function refuse(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" }, json: { type: "boolean" } },
});
const runs = Number(values.runs);
const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) refuse(`there is no part ${unknown}. The parts are ${Object.keys(PARTS).join(", ")}.`);
if (!Number.isInteger(runs) || runs < 1) refuse("--runs takes a whole number, from 1.");
if (!internals.hasCorpus) refuse(`the bench stack's releases are not in ${internals.corpus()}. Set LADING_CORPUS.`);

// Node reads the file that this names at every start, and no benchmark needs it.
delete process.env.NODE_EXTRA_CA_CERTS;

const rounded = (_, value) => (typeof value === "number" ? Number(value.toPrecision(3)) : value);
// From 3.4.31 and 3.5.13 on, the API server can answer a consistent list from its cache, which changes the figures.
const etcd = /[\d.]+/.exec(execFileSync(await internals.findProgram("etcd"), ["--version"], { encoding: "utf8" }));
const machine = `${cpus().length} × ${cpus()[0].model}, Node ${process.versions.node}, etcd ${etcd}`;
if (!values.json) console.log(`${machine}. Medians of ${runs}.`);

const parts = {};
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  parts[name] = JSON.parse(JSON.stringify(await PARTS[name]({ runs }), rounded));
  if (values.json) continue;
  console.log(`\n${[name, ...(parts[name].notes ?? [])].join("\n")}`);
  console.table(parts[name].rows);
}
if (values.json) console.log(JSON.stringify({ machine, runs, parts }, undefined, 2));
else {
  const targets = Object.values(parts).flatMap((part) => part.targets);
  console.log();
  console.table(Object.fromEntries(targets.map(({ measure, ...row }) => [measure, row])));
}
