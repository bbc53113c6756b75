// Holds the table of removed APIs against real API servers. LADING_REMOVED_APIS=1.29,1.30,… asks other versions.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { isRemovedBy, REMOVED_APIS } from "../../src/manifest/removed-apis.js";
import { findProgram } from "../../src/tools/programs.js";
import { freshSandbox } from "../support/cluster.js";
import { folder } from "../support/files.js";

const VERSIONS = (process.env.LADING_REMOVED_APIS ?? "1.31,1.34").split(",");
const nameOf = ({ apiVersion, kind }) => `${apiVersion} ${kind}`;
afterEach(() => vi.unstubAllEnvs());

/** Every kind that this version serves once all its betas are switched on. */
async function servedBy(kubernetes) {
  vi.unstubAllEnvs();
  const real = await findProgram("kube-apiserver", { version: kubernetes });
  const wrapper = join(folder({ server: `#!/bin/sh\nexec '${real}' "$@" --runtime-config=api/beta=true\n` }), "server");
  chmodSync(wrapper, 0o755);
  vi.stubEnv("LADING_KUBE_APISERVER", wrapper);
  const { cluster, stop } = await freshSandbox({ kubernetes });
  try {
    const { groups } = await cluster.request({ path: "/apis" });
    const lists = await Promise.all(
      groups.flatMap(({ versions }) =>
        versions.map(({ groupVersion }) => cluster.request({ path: `/apis/${groupVersion}` })),
      ),
    );
    return lists.flatMap(({ groupVersion: apiVersion, resources }) =>
      resources.flatMap(({ name, kind }) => (name.includes("/") ? [] : nameOf({ apiVersion, kind }))),
    );
  } finally {
    await stop();
  }
}

it("the table has exactly what the servers stop serving, and they serve each replacement", async () => {
  let before: { kubernetes: string; served: string[] } | undefined;
  for (const kubernetes of VERSIONS) {
    const served = await servedBy(kubernetes);
    const removed = REMOVED_APIS.filter((api) => isRemovedBy(api, kubernetes));
    const replacements = removed
      .filter(({ replacement }) => replacement.includes("/"))
      .map(({ replacement, kind }) => nameOf({ apiVersion: replacement, kind }));
    expect(removed.map(nameOf).filter((name) => served.includes(name))).toEqual([]);
    expect(replacements.filter((name) => !served.includes(name))).toEqual([]);
    const since = removed.filter((api) => before && !isRemovedBy(api, before.kubernetes)).map(nameOf);
    expect(before?.served.filter((name) => !served.includes(name)).sort() ?? [], kubernetes).toEqual(since.sort());
    before = { kubernetes, served };
  }
}, 600_000);
