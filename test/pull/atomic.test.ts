import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { openProject, pull } from "../../src/index.js";
import { check } from "../../src/operations/check.js";
import { lading, startLading } from "../support/cli.js";
import { folder, snapshot, writeFiles } from "../support/files.js";
import { configMap, failure } from "../support/objects.js";
import { root } from "../support/paths.js";
import { pulledProject } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";

const upstream = await startUpstream({ "/1/a.yaml": configMap("one"), "/2/a.yaml": configMap("two") });
afterAll(() => upstream.close());
const config = (version) => ({
  name: "test",
  operators: { own: { path: "own.yaml" }, demo: { version, urls: [`${upstream.url}/{version}/a.yaml`] } },
});

/** A project whose next pull creates, replaces and deletes a file. */
async function halfway(version = "2") {
  const dir = await pulledProject(config("1"), { "own.yaml": configMap("old") });
  return writeFiles(dir, { "lading.yaml": config(version), "own.yaml": configMap("new") });
}

// A mount in a namespace of its own is read-only for root too.
const canMount = spawnSync("unshare", ["--map-root-user", "--mount", "mount", "--bind", root, root]).status === 0;

it.runIf(canMount)("fails with its cause on a read-only file system", async () => {
  const dir = await pulledProject(
    { name: "test", operators: { own: { path: "own.yaml" } } },
    { "own.yaml": configMap("old") },
  );
  writeFiles(dir, { "own.yaml": configMap("new") });
  const script = 'mount --bind -o ro "$0" "$0" && exec "$@" -C "$0"';
  const shell = ["--map-root-user", "--mount", "sh", "-c", script, dir];
  const { status, stderr } = spawnSync("unshare", [...shell, process.execPath, join(root, "dist/cli.js"), "pull"]);
  expect([status, `${stderr}`]).toEqual([1, expect.stringMatching(/files could not be written: EROFS/)]);
});

/** Makes the CLI do `fault` just before its `step`th change of a file. */
function faultAt(step, fault) {
  const hook = `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    let count = 0;
    for (const name of ["renameSync", "rmSync"]) {
      const real = fs[name];
      fs[name] = (path, ...rest) => {
        const counts = name === "renameSync" || /(yaml|journal)$/.test(path);
        if (counts && ++count === ${step}) ${fault};
        return real(path, ...rest);
      };
    }
    syncBuiltinESMExports();`;
  return { env: { NODE_OPTIONS: `--import=${join(folder({ "hook.mjs": hook }), "hook.mjs")}` } };
}
const KILL = 'process.kill(process.pid, "SIGKILL")';
const visible = (dir) => Object.fromEntries(Object.entries(snapshot(dir)).filter(([path]) => !path.startsWith(".")));

describe("a pull that does not finish", () => {
  it("changes nothing when one download fails", async () => {
    const dir = await halfway("3");
    const before = snapshot(dir);
    expect((await failure(pull({ dir }))).code).toBe("not-found");
    expect(snapshot(dir)).toEqual(before);
  });

  it.each(["SIGKILL", "SIGINT"])("changes nothing when %s comes during a download", async (signal) => {
    const dir = await halfway("slow");
    const before = snapshot(dir);
    const run = startLading(["-C", dir, "pull"]);
    upstream.routes["/slow/a.yaml"] = (_, response) => response.write("kind: ", () => run.child.kill(signal));
    expect((await run.done).code).not.toBe(0);
    expect(snapshot(dir)).toEqual(before);
  });

  it("changes nothing when a signal comes after the downloads, while it is busy rendering", async () => {
    const dir = await halfway();
    const before = snapshot(dir);
    const interruption = new AbortController();
    process.once("SIGWINCH", () => interruption.abort(new Error("interrupted")));
    const report = ({ type, done, total }) =>
      type === "progress" && done === total && process.kill(process.pid, "SIGWINCH");
    await expect(pull({ dir, report, signal: interruption.signal })).rejects.toThrow("interrupted");
    expect(snapshot(dir)).toEqual(before);
  });

  // The journal, a new file, a replaced one, the lock, a deleted file, and the journal's removal.
  it.each([1, 2, 3, 4, 5, 6])("is undone by the next command when it is killed at step %i of writing", async (step) => {
    const dir = await halfway();
    const before = snapshot(dir);
    expect((await lading(["-C", dir, "pull"], faultAt(step, KILL))).signal).toBe("SIGKILL");
    await openProject(dir);
    expect(visible(dir)).toEqual(before);
    await pull({ dir });
    expect(await check({ dir })).toEqual([]);
    expect(readdirSync(dir).sort()).toEqual(["lading.lock", "lading.yaml", "own.yaml", "vendored"]);
  });

  it("is undone at once when a write fails", async () => {
    const dir = await halfway();
    const before = snapshot(dir);
    const { code, stderr } = await lading(["-C", dir, "pull"], faultAt(5, 'throw new Error("no space left")'));
    expect([code, stderr]).toEqual([1, expect.stringContaining("could not be written: no space left")]);
    expect(snapshot(dir)).toEqual(before);
  });

  it("does not undo what the user has written since", async () => {
    const dir = await halfway();
    await lading(["-C", dir, "pull"], faultAt(4, KILL));
    const mine = { "vendored/own/local/01-own.yaml": "mine" };
    await openProject(writeFiles(dir, mine));
    expect(snapshot(dir)).toMatchObject(mine);
  });
});

describe("pulls at the same time", () => {
  /** Holds back the answers until `count` pulls have asked, so that all of them have read the old lock. */
  function gate(path, count) {
    const waiting = [];
    upstream.routes[path] = (_, response) => {
      if (waiting.push(response) < count) return;
      for (const one of waiting) one.end(JSON.stringify(configMap("gated")));
    };
  }

  it("all succeed, and leave what one would have", async () => {
    const dir = await halfway("gated");
    gate("/gated/a.yaml", 3);
    const runs = await Promise.all([1, 2, 3].map(() => lading(["-C", dir, "pull"])));
    expect(runs.map(({ code }) => code)).toEqual([0, 0, 0]);
    expect(runs.filter(({ stdout }) => stdout.includes("Wrote"))).toHaveLength(1);
    expect(await check({ dir })).toEqual([]);
  });

  it("refuse the later one when they want different things", async () => {
    const dir = await halfway("late");
    upstream.routes["/late/a.yaml"] = async (_, response) => {
      await pull({ dir: writeFiles(dir, { "lading.yaml": config("2") }) });
      response.end(JSON.stringify(configMap("late")));
    };
    expect((await failure(pull({ dir }))).code).toBe("concurrent-change");
    expect(await check({ dir })).toEqual([]);
  });
});
