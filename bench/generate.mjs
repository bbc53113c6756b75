// `lading generate` beside its two peers, on the bench stack's CRDs. By itself: node bench/generate.mjs [runs]
import { spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { openProject, pull } from "../dist/index.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const corpus = resolve(root, process.env.LADING_CORPUS ?? "../shared/corpus");

const STACK = [
  ...["cert-manager/v1.17.0", "cloudnative-pg/1.25.2", "knative-serving/v1.15.0", "tekton-pipelines/v1.6.2"],
  ...["traefik/34.4.1", "minio-operator/7.1.1", "prometheus-operator/v0.93.0"],
];

/** The two generators, and what their output imports. */
const PEERS = {
  "cdk8s-cli": "2.207.60",
  cdk8s: "2.70.106",
  constructs: "10.8.1",
  "@kubernetes-models/crd-generate": "5.1.0",
  "@kubernetes-models/apimachinery": "2.2.0",
  "@kubernetes-models/base": "5.0.1",
  "@kubernetes-models/validate": "4.0.0",
};

/** Each writes to `out` in a folder of its own. The peers are given the CRDs alone, and Lading the whole project. */
const TOOLS = {
  lading: () => [join(root, "dist/cli.js"), "generate"],
  cdk8s: (modules) => [
    join(modules, "cdk8s-cli/bin/cdk8s"),
    ..."import ../crds.yaml --language typescript --output out --no-save --no-check-upgrade".split(" "),
  ],
  "crd-generate": (modules) => [
    join(modules, "@kubernetes-models/crd-generate/bin/crd-generate.js"),
    ..."--input ../crds.yaml --output out".split(" "),
  ],
};

const COMPILER_OPTIONS = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  types: [],
  target: "es2022",
  module: "preserve",
};

const REPORT_USAGE = `data:text/javascript,import { writeSync } from "node:fs";
  process.on("exit", () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs Node with `args`, and gives its output and what it took. */
function timed(args, cwd) {
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, args, {
    cwd,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0)
    throw new Error(`${args.join(" ")} failed in ${cwd}:\n${`${output[1]}${output[2]}`.slice(0, 2000)}`);
  return { seconds, usage: output[3] && JSON.parse(output[3]) };
}

function installPeers() {
  const { LADING_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  const folder = resolve(
    LADING_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "lading"),
    "bench-generators",
  );
  const wanted = JSON.stringify({ private: true, dependencies: PEERS });
  const stamp = join(folder, "installed.json");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return folder;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), wanted);
  const install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  if (spawnSync("npm", install, { cwd: folder, stdio: ["ignore", 2, 2] }).status !== 0)
    throw new Error("the peers could not be installed");
  writeFileSync(stamp, wanted);
  return folder;
}

/** Pulls the stack for Lading, and writes each of its CRDs once, as upstream wrote it, for the peers. */
async function prepare(work) {
  const operators = STACK.map((install) => [install.split("/")[0], { path: join(corpus, install) }]);
  const config = { name: "bench", operators: Object.fromEntries(operators), generate: { out: "out" } };
  for (const tool of Object.keys(TOOLS)) {
    mkdirSync(join(work, tool));
    writeFileSync(
      join(work, tool, "tsconfig.json"),
      JSON.stringify({ compilerOptions: COMPILER_OPTIONS, include: ["out"] }),
    );
  }
  const dir = join(work, "lading");
  writeFileSync(join(dir, "lading.yaml"), JSON.stringify(config));
  await pull({ dir });
  const project = await openProject(dir);
  const documents = project.operators
    .flatMap(({ name }) => project.manifestPaths(name))
    .flatMap((path) => readFileSync(path, "utf8").split(/^---.*\n/m))
    .filter((text) => /^kind: CustomResourceDefinition$/m.test(text));
  const crds = new Map(documents.map((text) => [/^metadata:\n(?:[ #].*\n)*? {2}name: (.*)/m.exec(text)[1], text]));
  writeFileSync(join(work, "crds.yaml"), [...crds.values()].join("\n---\n"));
  return crds.size;
}

function bytesIn(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((path) => statSync(join(folder, path)));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

/**
 * Gives the medians of `runs` rounds for each tool, and how Lading stands against its three targets. The tools take
 * turns, so that a change in the machine's load falls on all of them.
 */
export async function benchGenerate({ runs = 3 } = {}) {
  const peers = installPeers();
  // Inside the peers' folder, so that the compiler finds what their output imports.
  const work = mkdtempSync(join(peers, "run-"));
  try {
    const crds = await prepare(work);
    const rounds = Array.from({ length: runs }, () =>
      Object.entries(TOOLS).map(([tool, command]) => {
        const cwd = join(work, tool);
        rmSync(join(cwd, "out"), { recursive: true, force: true });
        const { seconds, usage } = timed(["--import", REPORT_USAGE, ...command(join(peers, "node_modules"))], cwd);
        return {
          seconds,
          cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
          peakMegabytes: (usage.maxRSS * 1024) / 1e6,
          outputMegabytes: bytesIn(join(cwd, "out")) / 1e6,
          checkSeconds: timed([join(root, "node_modules/typescript/bin/tsc")], cwd).seconds,
        };
      }),
    );
    const mediansOf = (index) =>
      Object.fromEntries(
        Object.keys(rounds[0][index]).map((key) => [key, median(rounds.map((round) => round[index][key]))]),
      );
    const tools = Object.fromEntries(Object.keys(TOOLS).map((tool, index) => [tool, mediansOf(index)]));
    const { lading, cdk8s, "crd-generate": models } = tools;
    const targets = [
      { measure: "time, of cdk8s's", ratio: lading.seconds / cdk8s.seconds, target: 0.35 },
      { measure: "output size, of cdk8s's", ratio: lading.outputMegabytes / cdk8s.outputMegabytes, target: 0.25 },
      {
        measure: "type check, of the faster peer's",
        ratio: lading.checkSeconds / Math.min(cdk8s.checkSeconds, models.checkSeconds),
        target: 1,
      },
    ].map((row) => ({ ...row, holds: row.ratio <= row.target }));
    const typescript = JSON.parse(readFileSync(join(root, "node_modules/typescript/package.json"), "utf8")).version;
    return { crds, runs, typescript, tools, targets };
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const result = await benchGenerate({ runs: Number(process.argv[2] ?? 3) });
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toFixed(2)) : value);
  const { crds, runs, typescript, tools, targets } = JSON.parse(JSON.stringify(result, rounded));
  console.log(`${crds} CRDs, medians of ${runs}, checked with TypeScript ${typescript}`);
  console.table(tools);
  console.table(targets);
}
