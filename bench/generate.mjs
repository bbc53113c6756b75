// `lading generate` beside its two peers, on the bench stack's CRDs.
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
import { join } from "node:path";
import { openProject } from "../dist/index.js";
import internals from "./internals.mjs";
import { atMost, benchOperators, CLI, takeTurns, timed } from "./measure.mjs";

const { cacheFolder, repull, root, writeFiles } = internals;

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
  lading: () => [CLI, "generate"],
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

function installPeers() {
  const folder = join(cacheFolder(), "bench-generators");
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
  const tsconfig = JSON.stringify({ compilerOptions: COMPILER_OPTIONS, include: ["out"] });
  for (const tool of Object.keys(TOOLS)) writeFiles(join(work, tool), { "tsconfig.json": tsconfig });
  const dir = await repull(join(work, "lading"), { operators: benchOperators(), generate: { out: "out" } });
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

export async function benchGenerate({ runs }) {
  const peers = installPeers();
  // Inside the peers' folder, so that the compiler finds what their output imports.
  const work = mkdtempSync(join(peers, "run-"));
  const job = (tool) => async () => {
    const cwd = join(work, tool);
    rmSync(join(cwd, "out"), { recursive: true, force: true });
    return {
      ...(await timed(process.execPath, TOOLS[tool](join(peers, "node_modules")), { cwd })),
      outputMegabytes: bytesIn(join(cwd, "out")) / 1e6,
      checkSeconds: (await timed(process.execPath, [join(root, "node_modules/typescript/bin/tsc")], { cwd })).seconds,
    };
  };
  try {
    const crds = await prepare(work);
    const rows = await takeTurns(runs, Object.fromEntries(Object.keys(TOOLS).map((tool) => [tool, job(tool)])));
    const { lading, cdk8s, "crd-generate": models } = rows;
    const fasterCheck = Math.min(cdk8s.checkSeconds, models.checkSeconds);
    const { version } = JSON.parse(readFileSync(join(root, "node_modules/typescript/package.json"), "utf8"));
    return {
      rows,
      notes: [`${crds} CRDs, checked with TypeScript ${version}`],
      targets: [
        atMost("generate, of cdk8s's time", lading.seconds / cdk8s.seconds, 0.35),
        atMost("generated code, of cdk8s's size", lading.outputMegabytes / cdk8s.outputMegabytes, 0.25),
        atMost("its type check, of the faster peer's time", lading.checkSeconds / fasterCheck, 1),
      ],
    };
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
