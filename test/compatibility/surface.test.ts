import { describe, expect, it } from "vitest";
import { fixture, root } from "../support/paths.js";
import { hasRegistry, startRegistry } from "../support/registry.js";
import { RELEASES, readJson, today } from "./support/release.js";
import { commandBreaks, readCommands } from "./surface/commands.js";
import { clusterRuns, offlineRuns, registryRuns } from "./surface/runs.js";
import { crdBreaks, readStackCrd, schemaBreaks } from "./surface/schemas.js";
import { outputBreaks } from "./surface/shapes.js";

describe.each(RELEASES)("the surface of %s", (release) => {
  const frozen = (path) => readJson(fixture(release, "surface", path));

  it("keeps its commands, arguments and flags", async () => {
    expect(commandBreaks(frozen("commands.json"), await readCommands(today))).toEqual([]);
  });

  it("keeps its config schema", () => {
    expect(schemaBreaks(frozen("config.schema.json"), readJson(root, "dist/lading.schema.json"))).toEqual([]);
  });

  it("keeps its Stack CRD, whose schema version goes up with any addition", async () => {
    const [old, now] = [frozen("stack-crd.json"), await readStackCrd(today)];
    expect(crdBreaks(old, now)).toEqual([]);
    // A cluster's CRD is replaced only by one with a higher number.
    const versionOf = ({ metadata }) => Number(metadata.annotations["lading.dev/schema-version"]);
    if (!(versionOf(now) > versionOf(old))) expect(now).toEqual(old);
  });

  it("keeps its exit codes and JSON outputs with no server", async () => {
    expect(outputBreaks(frozen("runs/offline.json"), await offlineRuns(today, fixture(release)))).toEqual([]);
  });

  it.skipIf(!hasRegistry)("keeps its exit codes and JSON outputs with a registry", async () => {
    const registry = await startRegistry();
    const runs = await registryRuns(today, fixture(release), registry.host).finally(registry.stop);
    expect(outputBreaks(frozen("runs/registry.json"), runs)).toEqual([]);
  });

  it("keeps its exit codes and JSON outputs with a cluster", { timeout: 300_000 }, async () => {
    expect(outputBreaks(frozen("runs/cluster.json"), await clusterRuns(today, fixture(release)))).toEqual([]);
  });
});
