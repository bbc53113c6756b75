import { readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { openProject, pull } from "../../src/index.js";
import { check } from "../../src/operations/check.js";
import { readLock } from "../../src/project/files/lock.js";
import { folder, snapshot, writeFiles } from "../support/files.js";
import { commit, GIT_ENV, git, repository } from "../support/git.js";
import { startInternet } from "../support/internet.js";
import { configMap, failure, pullWarnings } from "../support/objects.js";
import { project, pulledProject, repull } from "../support/project.js";
import { startUpstream } from "../support/upstream.js";

const release = (v) => ({ "deploy/b.yaml": configMap("b", { v }), "deploy/a.yaml": configMap("a", { v }) });
const twoReleases = () => repository({ v1: release("1"), v2: release("2") });
const from = (source, version = "v1") => ({ operators: { demo: { version, git: { path: "deploy", ...source } } } });
const objectsOf = async (dir) => (await openProject(dir)).resources("demo");
const contentOf = async (dir) => (await objectsOf(dir)).map((object) => object.metadata.name + object.data.v).join();

afterEach(() => vi.unstubAllEnvs());

describe("a git source", () => {
  it("is read at a tag, a commit or the start of one, and the commit is locked", async () => {
    const repo = twoReleases();
    const first = git(repo, "rev-parse", "v1^{commit}");
    for (const ref of [undefined, "refs/tags/v1", first, first.slice(0, 7)]) {
      const dir = await pulledProject(from({ repo, ref }));
      expect(await contentOf(dir)).toBe("a1,b1");
      expect(readLock(dir).operators.demo.v1.resolved).toEqual({ commit: first });
    }
  });

  it("may be a path from the project's folder", async () => {
    const dir = folder();
    expect(await contentOf(await repull(dir, from({ repo: relative(dir, twoReleases()) }, "v2")))).toBe("a2,b2");
  });

  it.each(["main", "HEAD", "refs/heads/main"])("refuses the branch %s, with the commit to pin", async (ref) => {
    const repo = twoReleases();
    const error = await failure(pulledProject(from({ repo, ref })));
    expect([error.code, error.hint]).toEqual(["moving-ref", expect.stringContaining(git(repo, "rev-parse", "HEAD"))]);
  });

  it("refuses a tag that was moved, until that is accepted", async () => {
    const repo = twoReleases();
    const dir = await pulledProject(from({ repo }));
    git(repo, "tag", "--force", "v1", "main");
    expect((await failure(pull({ dir }))).message).toContain("tag v1: the commit was");
    await pull({ dir, acceptChanged: true });
    expect(await contentOf(dir)).toBe("a2,b2");
  });

  it.each([
    [{ ref: "v3" }, "has no tag v3"],
    [{ ref: "0123456789abcdef" }, "no such tag or commit"],
    [{ ref: "--force" }, "not the name of a git tag"],
    [{ repo: "--version" }, "not the address of a git repository"],
    [{ repo: "ext::true" }, "not allowed"],
    [{ path: "nowhere" }, "has no nowhere"],
    [{ path: "../.." }, "leads out of the repository"],
  ])("explains %j", async (source, cause) => {
    expect((await failure(pulledProject(from({ repo: twoReleases(), ...source })))).message).toContain(cause);
  });

  it("reads nothing outside the repository, by a link or by a kustomization", async () => {
    const outside = folder({ "kustomization.yaml": { resources: ["a.yaml"] }, "a.yaml": configMap("private") });
    const repo = twoReleases();
    symlinkSync(join(outside, "a.yaml"), join(repo, "deploy/c.yaml"));
    const ref = commit(repo, { "k/kustomization.yaml": { resources: ["../".repeat(20) + outside.slice(1)] } });
    for (const path of ["deploy", "k"]) {
      expect((await failure(pulledProject(from({ repo, ref, path })))).message).toContain(
        "leads out of the repository",
      );
    }
  });

  it("gives the same bytes whatever the user's git settings are, also inside a hook", async () => {
    const repo = repository({ v1: { ...release("$Id$"), ".gitattributes": "* ident text eol=crlf" } });
    const plain = await pulledProject(from({ repo }));
    const own = repository();
    vi.stubEnv("GIT_CONFIG_GLOBAL", join(folder({ config: "[core]\nautocrlf = true\n" }), "config"));
    vi.stubEnv("GIT_DIR", join(own, ".git"));
    const before = snapshot(own);
    expect(snapshot(await pulledProject(from({ repo })))).toEqual(snapshot(plain));
    expect(await contentOf(plain)).toBe("a$Id$,b$Id$");
    expect(snapshot(own)).toEqual(before);
  });

  /** Routes that serve a repository to git over HTTP, to those who give `login`. */
  function privateRoutes(prefix, login) {
    const repo = twoReleases();
    git(repo, "update-server-info");
    const serve = (content) => (request, response) =>
      request.headers.authorization === `Basic ${btoa(login)}`
        ? response.end(Buffer.from(content, "latin1"))
        : response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    const files = Object.entries(snapshot(join(repo, ".git")));
    return Object.fromEntries(files.map(([path, content]) => [`${prefix}/${path}`, serve(content)]));
  }

  it("may be private, and its login reaches neither the lock nor an error", async () => {
    const upstream = await startUpstream(privateRoutes("/repo.git", "ada:hush"));
    const repo = (login) => `${upstream.url.replace("//", `//${login}@`)}/repo.git`;
    const dir = await pulledProject(from({ repo: repo("ada:hush") }));
    expect(await contentOf(dir)).toBe("a1,b1");
    const error = await failure(pulledProject(from({ repo: repo("ada:hush-wrong") })));
    expect(error.code).toBe("git-failed");
    expect(error.message + readFileSync(join(dir, "lading.lock"))).not.toContain("hush");
    await upstream.close();
  });

  it("logs in to GitHub with the token, and to no other host", async () => {
    const login = "x-access-token:hush";
    const routes = { ...privateRoutes("github.com/o/r", login), ...privateRoutes("git.example/o/r", login) };
    const internet = await startInternet(["github.com", "git.example"], routes);
    for (const [name, value] of Object.entries({ ...internet.env, ...GIT_ENV, GH_TOKEN: "hush" }))
      vi.stubEnv(name, value);
    expect(await contentOf(await pulledProject(from({ repo: "https://github.com/o/r" })))).toBe("a1,b1");
    expect((await failure(pulledProject(from({ repo: "https://git.example/o/r" })))).code).toBe("git-failed");
    const elsewhere = internet.requests.filter(({ host }) => host === "git.example");
    expect(elsewhere.map(({ authorization }) => authorization)).toEqual([undefined]);
    internet.close();
  });
});

describe("a kustomization", () => {
  const files = {
    "base/kustomization.yaml": { resources: ["a.yaml"] },
    "base/a.yaml": configMap("a", { v: "1" }),
    "base/unused.yaml": configMap("unused"),
    "over lay/kustomization.yml": {
      resources: ["../base"],
      namePrefix: "my-",
      configMapGenerator: [{ name: "b", files: ["v=v.txt"], options: { disableNameSuffixHash: true } }],
      transformers: ["transformer.yaml"],
    },
    "over lay/v.txt": "2",
    "over lay/transformer.yaml": {
      apiVersion: "builtin",
      kind: "PatchTransformer",
      metadata: { name: "p" },
      path: "p.yaml",
    },
    "over lay/p.yaml": configMap("a", { v: "3" }),
  };
  const local = { operators: { demo: { kustomize: "over lay" } } };

  it("is built by kustomize, from a folder or from git", async () => {
    expect(await contentOf(await pulledProject(local, files))).toBe("my-a3,my-b2");
    const repo = repository({ v1: files });
    expect(await contentOf(await pulledProject(from({ repo, path: "over lay" })))).toBe("my-a3,my-b2");
  });

  it("has every file that it draws on locked, and no other", async () => {
    const dir = await pulledProject(local, files);
    const { localFiles, resolved } = readLock(dir).operators.demo.local;
    expect(localFiles.map(({ path }) => path).sort()).toEqual(
      Object.keys(files)
        .filter((p) => !p.includes("unused"))
        .sort(),
    );
    expect(resolved.kustomize).toMatch(/^\d+\.\d+\.\d+$/);
    expect(await check({ dir: writeFiles(dir, { "over lay/v.txt": "4" }) })).toMatchObject([
      { file: "over lay/v.txt" },
    ]);
    expect(await contentOf(await repull(dir, undefined))).toBe("my-a3,my-b4");
  });

  it("gives the same bytes from a checkout with CRLF", async () => {
    const pulled = async (end) =>
      snapshot(join(await pulledProject(local, { ...files, "over lay/v.txt": `a${end}b${end}` }), "vendored"));
    expect(await pulled("\r\n")).toEqual(await pulled("\n"));
  });

  it("warns of a remote resource that can move", async () => {
    const upstream = await startUpstream({ "/main/a.yaml": configMap("a") });
    const dir = project(local, { "over lay/kustomization.yaml": { resources: [`${upstream.url}/main/a.yaml`] } });
    expect(await pullWarnings(dir)).toEqual([expect.stringContaining("/main/a.yaml can change at any time")]);
    await upstream.close();
  });

  it("passes kustomize's own complaint on", async () => {
    const error = await failure(pulledProject(local, { "over lay/kustomization.yaml": { resources: ["gone.yaml"] } }));
    expect(error.message).toMatch(/^kustomize cannot build over lay\n.*gone\.yaml/);
  });
});
