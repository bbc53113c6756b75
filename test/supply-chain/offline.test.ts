import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { render } from "../../src/operations/render.js";
import { cacheFolder } from "../../src/tools/folders.js";
import { findProgram } from "../../src/tools/programs.js";
import { archive, chart, configMap } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { folder, snapshot, writeFiles } from "../support/files.js";
import { crane, mirrored, NO_INTERNET, podWith, pushImage, startGateway } from "../support/images.js";
import { project, pulledProject } from "../support/project.js";
import { hasRegistry, startRegistry } from "../support/registry.js";
import { startUpstream } from "../support/upstream.js";

const cli = (cwd, args, env?) => lading(args.split(" "), { cwd, env: { ...NO_INTERNET, ...env } });
const SKIPPED = /warning: (\w+): did not look for changes upstream, which cannot be reached/g;
const skippedIn = (stderr) => [...stderr.matchAll(SKIPPED)].map(([, operator]) => operator);

describe("pull with upstream unreachable", () => {
  const files = chart({ a: configMap("chart", 'size: "{{ .Values.size }}"') });
  const index = JSON.stringify({ entries: { demo: [{ version: "0.1.0", urls: ["demo.tgz"] }] } });
  const serve = () =>
    startUpstream({ "/index.yaml": index, "/demo.tgz": archive(files), "/1.yaml": configMap("plain", "a: b") });
  const config = ({ url }, size, plain = {}) => ({
    name: "test",
    operators: {
      chart: { version: "0.1.0", helm: { repo: url, chart: "demo", values: { size } } },
      plain: { version: "1", urls: [`${url}/{version}.yaml`], ...plain },
    },
  });

  it("keeps the lock and says so, and renders new values and patches from what it downloaded before", async () => {
    const upstream = await serve();
    const dir = await pulledProject(config(upstream, 1));
    upstream.requests.length = 0;
    expect([skippedIn((await cli(dir, "pull --offline")).stderr), upstream.requests]).toEqual([["chart", "plain"], []]);
    await upstream.close();
    const before = snapshot(dir);
    const same = await cli(dir, "pull -o json");
    expect([same.code, skippedIn(same.stderr), JSON.parse(same.stdout).unreachable]).toEqual([
      0,
      ["chart", "plain"],
      ["chart", "plain"],
    ]);
    expect(snapshot(dir)).toEqual(before);

    const patches = [{ patch: configMap("plain", "a: patched") }];
    writeFiles(dir, { "lading.yaml": config(upstream, 2, { patches }) });
    expect((await cli(dir, "pull")).code).toBe(0);
    expect(render({ dir }).map(({ data }) => data)).toEqual([{ size: "2" }, { a: "patched" }]);
  });

  it("fails if the lock needs something new, if changes are to be accepted, or if upstream answers that the file is gone", async () => {
    const upstream = await serve();
    const dir = await pulledProject(config(upstream, 1));
    upstream.routes["/1.yaml"] = undefined;
    expect(await cli(dir, "pull")).toMatchObject({ code: 1, stderr: expect.stringContaining("404") });
    await upstream.close();
    const emptyCache = { LADING_CACHE_DIR: folder(), LADING_HELM: await findProgram("helm") };
    expect((await cli(dir, "pull", emptyCache)).code).toBe(0);
    expect((await cli(dir, "pull --accept-changed")).code).toBe(1);
    for (const [changed, env] of [[config(upstream, 1, { version: "2" })], [config(upstream, 2), emptyCache]]) {
      writeFiles(dir, { "lading.yaml": changed });
      const before = snapshot(dir);
      expect(await cli(dir, "pull", env)).toMatchObject({ code: 1, stderr: expect.stringContaining("ECONNREFUSED") });
      expect(snapshot(dir)).toEqual(before);
    }
  });

  it("takes no kept download whose bytes have changed", async () => {
    const upstream = await serve();
    const env = { LADING_CACHE_DIR: folder(), LADING_HELM: await findProgram("helm") };
    const dir = project(config(upstream, 1));
    await cli(dir, "pull", env);
    await upstream.close();
    const kept = Object.keys(snapshot(join(env.LADING_CACHE_DIR, "downloads")));
    expect([kept.length, env.LADING_CACHE_DIR === cacheFolder()]).toEqual([2, false]);
    const other = archive(chart({ a: configMap("other", "") }));
    writeFiles(join(env.LADING_CACHE_DIR, "downloads"), Object.fromEntries(kept.map((name) => [name, other])));
    writeFiles(dir, { "lading.yaml": config(upstream, 2) });
    expect((await cli(dir, "pull", env)).code).toBe(1);
  });

  it.skipIf(!hasRegistry)(
    "keeps artifacts and digests behind a failing gateway, and pins a new image from the mirror",
    async () => {
      const registry = await startRegistry();
      const gateway = await startGateway(registry.host);
      const [known, added, mirror] = [
        `${gateway.host}/team/app:1`,
        `${gateway.host}/team/app:2`,
        `${registry.host}/site`,
      ];
      const { digest } = await pushImage(added);
      await Promise.all([pushImage(known), crane(["copy", added, mirrored(mirror, added)])]);
      const source = await pulledProject(
        { operators: { tools: { version: "1", path: "a.yaml" } } },
        { "a.yaml": configMap("a", "") },
      );
      await cli(source, `push ${gateway.host}/artifacts`);
      const operators = {
        app: { path: "a.yaml" },
        tools: { version: "1", oci: { ref: `${gateway.host}/artifacts/tools` } },
      };
      const dir = await pulledProject(
        { images: { pin: true }, operators, environments: { site: { images: { mirror } } } },
        { "a.yaml": podWith(known) },
      );

      gateway.intercept = (_, response) => response.writeHead(503).end();
      writeFiles(dir, { "a.yaml": podWith(known, added) });
      const { stderr } = await cli(dir, "pull");
      await registry.stop();
      expect(skippedIn(stderr)).toEqual(["app", "tools"]);
      expect(stderr).toContain(`what the lock has of ${added} is from the mirror`);
      expect(render({ dir, environment: "site" })[0].spec.containers[1].image).toBe(
        `${mirrored(mirror, added)}@${digest}`,
      );
    },
  );
});
