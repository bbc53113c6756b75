import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../support/files.js";
import { startRegistry } from "../../support/registry.js";
import { readCommands } from "../surface/commands.js";
import { errorCodesIn, readSource } from "../surface/error-codes.js";
import { clusterRuns, offlineRuns, registryRuns } from "../surface/runs.js";
import { readStackCrd, withoutProse } from "../surface/schemas.js";
import { downloadArtifact, FROZEN_REGISTRY, writeLayout } from "./artifacts.js";
import { connectTo, dumpState, withContexts } from "./cluster-state.js";
import { builtPackage, copyOf, editConfig, readJson, TO_FIRST_REVISION } from "./release.js";

const asJson = (value) => `${JSON.stringify(value, undefined, 2)}\n`;

function remove(dir, ...paths) {
  for (const path of paths) rmSync(join(dir, path), { recursive: true, force: true });
}

/** Has the release in `home` write its files, cluster state, artifacts and package from the inputs in `out/project`. */
export async function freezeData(home, out) {
  const release = builtPackage(home);
  remove(out, "cluster.json", "artifacts", "pushed-stack.json", "package.tgz");
  remove(join(out, "project"), "lading.lock", "vendored", "generated");
  const dir = copyOf(join(out, "project"));
  await release.succeed(dir, "pull");
  writeFiles(out, { "cluster.json": asJson(await makeRevisions(release, dir)) });
  cpSync(dir, join(out, "project"), { recursive: true });

  const registry = await startRegistry();
  try {
    const { push } = await release.load("index");
    const { artifacts, stack } = await push({ dir, registry: `${registry.host}/frozen`, environment: "prod" });
    const download = ({ operator, version }) => downloadArtifact(registry.host, `frozen/${operator}`, version);
    writeLayout(join(out, "artifacts"), await Promise.all(artifacts.map(download)));
    writeFiles(out, { "pushed-stack.json": asJson(stack).replaceAll(registry.host, FROZEN_REGISTRY) });
  } finally {
    await registry.stop();
  }

  const { file } = await release.json(dir, "pack", "--name=@example/frozen", "--version=1.0.0", "--env=prod");
  cpSync(file, join(out, "package.tgz"));
}

/** Captures a kind into the project, then installs, upgrades, rolls back and upgrades again. */
async function makeRevisions(release, dir) {
  const sandbox = await (await release.load("sandbox")).startSandbox();
  const api = await connectTo(release, sandbox.kubeconfig);
  try {
    const cluster = `--kubeconfig=${withContexts(sandbox.kubeconfig)}`;
    await api.create(readJson(dir, "upstream/gadgets-crd.json"));
    await release.succeed(dir, "capture", "gadgets", "--group=gadgets.example.com", "--env=edge", cluster);
    const first = copyOf(dir);
    editConfig(first, ...TO_FIRST_REVISION);
    await release.succeed(first, "pull");
    const flags = [cluster, "--env=prod", "--yes"];
    await release.succeed(first, "apply", ...flags);
    await release.succeed(dir, "apply", ...flags);
    await release.succeed(dir, "rollback", ...flags);
    await release.succeed(dir, "apply", ...flags);
    return await dumpState(api);
  } finally {
    await api.close();
    await sandbox.stop();
  }
}

/** Records the public surface of the release in `home`. Its commands run on what `freezeData` wrote to `out`. */
export async function freezeSurface(home, out) {
  const release = builtPackage(home);
  const dir = join(out, "surface");
  remove(out, "surface");
  cpSync(join(home, "dist/types"), join(dir, "types"), { recursive: true });
  const { exports, bin, engines } = readJson(home, "package.json");
  const registry = await startRegistry();
  try {
    writeFiles(dir, {
      "manifest.json": asJson({ bin, engines, exports }),
      "commands.json": asJson(await readCommands(release)),
      "config.schema.json": asJson(withoutProse(readJson(home, "dist/lading.schema.json"))),
      "stack-crd.json": asJson(await readStackCrd(release)),
      "error-codes.json": asJson(errorCodesIn(readSource(home))),
      "runs/offline.json": asJson(await offlineRuns(release, out)),
      "runs/registry.json": asJson(await registryRuns(release, out, registry.host)),
      "runs/cluster.json": asJson(await clusterRuns(release, out)),
    });
  } finally {
    await registry.stop();
  }
}
