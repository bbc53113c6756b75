// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Lading's placeholders
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { LIMITS } from "../../src/base/limits.js";
import { openProject, pull } from "../../src/index.js";
import { check } from "../../src/operations/check.js";
import { lading } from "../support/cli.js";
import { folder, snapshot } from "../support/files.js";
import { commit, git, repository } from "../support/git.js";
import { failure, pullWarnings } from "../support/objects.js";
import { root } from "../support/paths.js";
import { project, pulledProject } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";

const upstream = await startUpstream();
afterAll(() => upstream.close());
const HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const local = (manifest) =>
  project({ operators: { demo: { path: "a.yaml", substitute: true } } }, { "a.yaml": manifest });
const remote = (route) => {
  upstream.routes["/a.yaml"] = route;
  return project({ operators: { demo: { version: "1", urls: [`${upstream.url}/a.yaml`] } } });
};

describe("input past a limit, with the heap capped at 128 MiB", () => {
  const aliases = (levels) =>
    Array.from({ length: levels }, (_, n) => `l${n}: &l${n} [${Array(10).fill(n ? `*l${n - 1}` : "x")}]\n`).join("");
  function endless(_, response) {
    const block = Buffer.alloc(2 ** 20, "#");
    response.on("drain", () => response.write(block)).write(block);
  }
  function sparse() {
    const dir = local("");
    truncateSync(join(dir, "a.yaml"), 100 * LIMITS.fileBytes);
    return dir;
  }

  it.each([
    ["an endless download", () => remote(endless), "is larger than 128 MiB"],
    [
      "a download that says it is huge",
      () => remote((_, r) => r.writeHead(200, { "content-length": 1e12 }).write("#")),
      "128 MiB",
    ],
    ["a huge file", sparse, "a.yaml: the file is larger than 128 MiB"],
    ["aliases of aliases", () => local(HEAD + aliases(12)), "a.yaml:1: aliases expand this document"],
    [
      "many documents that each expand a little",
      () => local(`${HEAD}${aliases(5)}---\n`.repeat(5000)),
      "aliases expand this file",
    ],
    ["deep YAML", () => local(`${HEAD}a: ${"[".repeat(1e6)}`), "a.yaml:4: nesting"],
    ["deep JSON", () => local(`${'{"a":'.repeat(1e5)}1${"}".repeat(1e5)}`), "a.yaml:1: nesting"],
    ["too many objects", () => local(`${HEAD}---\n`.repeat(1e5)), "more than 10000 objects"],
    ["too many values", () => local(`${HEAD}a: [${"{},".repeat(5e6)}]`), "more than 2000000 lines and values"],
    ["aliases in lading.yaml", () => project(`name: a\n${aliases(12)}`), "lading.yaml:1: aliases expand"],
    [
      "a huge lading.yaml",
      () => project(`name: a\n${"# filler\n".repeat(1e6)}`),
      "lading.yaml: the file is larger than 1 MiB",
    ],
  ])("is refused: %s", async (_, make, cause) => {
    const { code, stderr } = await lading(["-C", make(), "pull"], {
      env: { NODE_OPTIONS: "--max-old-space-size=128" },
    });
    expect(stderr).toContain(cause);
    expect(code).toBe(cause.startsWith("lading.yaml") ? 2 : 1);
  });

  it("is not read over and over: a line of 200,000 open placeholders", async () => {
    const dir = local(`${HEAD}a: "${"${a".repeat(2e5)}"\n`);
    await pull({ dir });
    const opened = await openProject(dir);
    expect(() => opened.resources("demo")).toThrow("it is not closed");
  });

  it("has its limits in the manual", () => {
    const page = readFileSync(join(root, "docs/limits.md"), "utf8");
    for (const [name, value] of Object.entries(LIMITS)) {
      expect(page).toContain(`| ${name.endsWith("Bytes") ? `${value / 2 ** 20} MiB` : value.toLocaleString("en-US")} `);
    }
  });
});

describe("files as people save them", () => {
  const config =
    "name: test\noperators:\n  demo:\n    path: mes fichiers/été\n    substitute: true\nsubstitutions: {V: Grüße}\n";
  const manifest = `${HEAD}data:\n  text: |\n    Zürich\n    \${V}\n`;
  const pulled = async (save, name = "lading.yaml") => {
    const dir = folder({ [name]: save(config), "mes fichiers/été/a b.yml": save(manifest) });
    await pull({ dir });
    return dir;
  };

  it.each([
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["a byte order mark", (text) => `\ufeff${text}`],
    ["UTF-16", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("give the same vendored files with %s", async (_, save) => {
    const [dir, clean] = [await pulled(save, "lading.yml"), await pulled((text) => text)];
    expect(snapshot(join(dir, "vendored"))).toEqual(snapshot(join(clean, "vendored")));
    expect((await openProject(dir)).resources("demo")[0].data).toEqual({ text: "Zürich\nGrüße\n" });
    expect(await check({ dir })).toEqual([]);
  });

  it.each([
    ["Latin-1", Buffer.from(manifest, "latin1"), "a.yaml:6: this is not valid UTF-8 text"],
    ["UTF-16 without a mark", Buffer.from(HEAD, "utf16le"), "a.yaml:1: this looks like UTF-16"],
    ["a kind in capitals", HEAD.replace("ConfigMap", "CONFIGMAP"), "there is no kind CONFIGMAP"],
    ["a kind with a full stop", HEAD.replace("ConfigMap", "ConfigMap."), 'a.yaml:1: "ConfigMap." is not a kind'],
  ])("get a message that names the cause: %s", async (_, content, cause) => {
    expect((await failure(pull({ dir: local(content) }))).message).toContain(cause);
  });

  it("get a warning when they are empty", async () => {
    expect(await pullWarnings(local(""))).toEqual([
      "this file is empty",
      expect.stringContaining("demo has no objects"),
    ]);
  });

  it.each(["true", "input"])(
    "pass check, and need no pull, after a trip through git with autocrlf=%s",
    async (mode) => {
      const ends = { unix: ["\n", "\n"], windows: ["\r\n", "\r\n"], mixed: ["\r\n", "\n"] };
      for (const [name, [one, other]] of Object.entries(ends)) {
        upstream.routes[`/${name}.yaml`] = `apiVersion: v1${one}kind: ConfigMap${other}metadata: {name: ${name}}${one}`;
      }
      const urls = Object.keys(ends).map((name) => `${upstream.url}/${name}.yaml`);
      const origin = await pulledProject(
        { operators: { far: { version: "1", urls }, own: { path: "a.yaml" } } },
        { "a.yaml": HEAD },
      );
      git(repository({}, origin), "config", "core.autocrlf", mode);
      commit(origin);
      const dir = folder();
      git(dir, "clone", "--config", `core.autocrlf=${mode}`, origin, ".");
      expect(snapshot(dir)["lading.lock"].includes("\r\n")).toBe(mode === "true");
      expect(await check({ dir })).toEqual([]);
      expect((await pull({ dir })).written).toEqual([]);
    },
  );
});

describe("upstream's text", () => {
  it("puts no escape code on the terminal, in results, warnings or errors", async () => {
    const odd = '"a\\e[2J\\x9b1m\\u202e"';
    const dir = remote(`apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${odd}}\ndata: {${odd}: ${odd}}\n`);
    await pull({ dir });
    const runs = [await lading(["-C", dir, "render"]), await lading(["-C", dir, "render", "-o", "json"])];
    runs.push(await lading(["-C", remote(`${HEAD.replace("}", `, labels: {${odd}: 1}}`)}`), "pull"]));
    expect(JSON.parse(runs[1].stdout).items[0].metadata.name).toBe("a\x1b[2J\x9b1m\u202e");
    for (const { stdout, stderr } of runs) {
      expect(stdout + stderr).toContain("[2J");
      expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
    }
  });

  it("cannot lead a part's name out of its folder", async () => {
    upstream.routes["/x/../../evil\x1b.yaml"] = HEAD;
    const dir = await pulledProject({
      operators: { demo: { version: "1", urls: [`${upstream.url}/x%2F..%2F..%2Fevil%1B.yaml`] } },
    });
    expect(Object.keys(snapshot(join(dir, "vendored")))).toEqual(["demo/1/01-x-..-..-evil.yaml"]);
  });
});
