import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../src/base/digest.js";
import { PROGRAMS, settingFor } from "../../src/tools/catalog.js";
import { findProgram, nearestKubernetes } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { pathFolders, programsIn } from "../../src/tools/search.js";
import { folder, writeFiles } from "../support/files.js";
import { startInternet } from "../support/internet.js";
import { root } from "../support/paths.js";
import { startUpstream } from "../support/upstream.js";
import { tarball } from "./tarball.js";

const [conda] = ["micromamba", "mamba", "conda"].flatMap((name) => programsIn(pathFolders(), name));
const realPath = process.env.PATH;
const script = (output) => `#!/bin/sh\necho "${output}"\n`;
const versionOf = async (path) => (await runProgram(path, ["version"])).stdout.trim();
let cache;

function folderWith(name, version) {
  const dir = folder({ [name]: script(`v${version}`) });
  chmodSync(join(dir, name), 0o755);
  return dir;
}

/** A folder with a micromamba that has no packages. */
function emptyConda() {
  const dir = folder({ micromamba: '#!/bin/sh\necho "nothing provides it" >&2\nexit 1\n' });
  chmodSync(join(dir, "micromamba"), 0o755);
  return dir;
}

function pretend(property, value) {
  const real = process[property];
  Object.defineProperty(process, property, { value });
  onTestFinished(() => Object.defineProperty(process, property, { value: real }));
}

beforeEach(() => {
  cache = folder();
  const settings = ["LADING_ASSETS", "KUBEBUILDER_ASSETS", "LADING_MIRROR", "LADING_KUBERNETES_VERSION"];
  for (const name of [...settings, ...Object.keys(PROGRAMS).map(settingFor)]) vi.stubEnv(name, undefined);
  vi.stubEnv("LADING_CACHE_DIR", cache);
  vi.stubEnv("LADING_INSTALLER", "none");
  vi.stubEnv("PATH", folder());
});
afterEach(() => vi.unstubAllEnvs());

describe("finding", () => {
  test("a program's own setting comes first, then LADING_ASSETS, KUBEBUILDER_ASSETS and PATH", async () => {
    for (const variable of ["PATH", "KUBEBUILDER_ASSETS", "LADING_ASSETS", "LADING_KUBE_APISERVER"]) {
      const dir = folderWith("kube-apiserver", "1.30.0");
      const path = join(dir, "kube-apiserver");
      vi.stubEnv(variable, variable === "LADING_KUBE_APISERVER" ? path : dir);
      expect(await findProgram("kube-apiserver")).toBe(path);
    }
  });

  test("a program of another version is skipped, and never used instead", async () => {
    vi.stubEnv("PATH", `${folderWith("helm", "4.1.0")}:${folderWith("helm", "3.18.5")}`);
    expect(await versionOf(await findProgram("helm", { version: "3" }))).toBe("v3.18.5");
    await expect(findProgram("helm", { version: "v3.18.4" })).rejects.toThrow("helm 3.18.4 is not installed");
    await expect(findProgram("helm", { version: "3.1" })).rejects.toThrow("has no pin for it");
  });

  test("a setting that names the wrong version, or no program, is an error", async () => {
    vi.stubEnv("LADING_HELM", join(folderWith("helm", "4.1.0"), "helm"));
    await expect(findProgram("helm", { version: "3" })).rejects.toThrow(/LADING_HELM .* version 4.1.0, not 3/);
    vi.stubEnv("LADING_HELM", folder());
    await expect(findProgram("helm")).rejects.toThrow("not a working helm");
  });

  test("LADING_KUBERNETES_VERSION replaces the default, and not a version that was asked for", async () => {
    await expect(findProgram("kube-apiserver")).rejects.toThrow("kube-apiserver 1.34.3 ");
    vi.stubEnv("LADING_KUBERNETES_VERSION", "1.31");
    await expect(findProgram("kube-apiserver")).rejects.toThrow("kube-apiserver 1.31.4 ");
    await expect(findProgram("kube-apiserver", { version: "1.32" })).rejects.toThrow("kube-apiserver 1.32.3 ");
    await expect(findProgram("etcd")).rejects.toThrow("etcd 3.4.16 ");
  });

  test.each(["latest", "../1.2.3", "--help"])("%s is refused as a version", async (version) => {
    await expect(findProgram("helm", { version })).rejects.toMatchObject({ code: "usage" });
  });

  test.each([
    ["v1.33.7-eks-113cf36", "1.33.4"],
    ["v1.30.9+k3s1", "1.30.9"],
    ["1.31", "1.31.4"],
    ["1.40.0", "1.34.3"],
    ["1.21.1", "1.29.4"],
  ])("the nearest Kubernetes to %s is %s", async (version, nearest) => {
    vi.stubEnv("PATH", folderWith("kube-apiserver", "1.30.9"));
    expect(await nearestKubernetes(version)).toBe(nearest);
  });
});

describe("installing the official builds", () => {
  const kubectl = "/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubectl";
  const server = "/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-apiserver";
  const manager = "/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kube-controller-manager";
  const published = (path, body = script(path)) => ({ [path]: body, [`${path}.sha256`]: sha256(body) });
  const installed = () => readdirSync(join(cache, "programs"));

  async function startMirror(routes) {
    const mirror = await startUpstream(routes);
    onTestFinished(() => mirror.close());
    vi.stubEnv("LADING_MIRROR", mirror.url);
    vi.stubEnv("LADING_INSTALLER", undefined);
    pretend("platform", "linux");
    pretend("arch", "x64");
    return mirror;
  }

  test("a program is downloaded once, and then comes from the cache", async () => {
    const mirror = await startMirror({ ...published(server), ...published(manager) });
    for (const _ of [1, 2]) {
      expect(await versionOf(await findProgram("kube-apiserver"))).toBe(server);
      expect(await versionOf(await findProgram("kube-controller-manager"))).toBe(manager);
    }
    expect(mirror.requests).toHaveLength(4);
  });

  test.each([
    [
      "etcd",
      "/github.com/etcd-io/etcd/releases/download/v3.4.16/",
      "etcd-v3.4.16-linux-amd64.tar.gz",
      "SHA256SUMS",
      "etcd-v3.4.16-linux-amd64/etcd",
    ],
    [
      "helm",
      "/get.helm.sh/",
      "helm-v4.2.0-linux-amd64.tar.gz",
      "helm-v4.2.0-linux-amd64.tar.gz.sha256sum",
      "linux-amd64/helm",
    ],
    [
      "kustomize",
      "/github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v5.8.1/",
      "kustomize_v5.8.1_linux_amd64.tar.gz",
      "checksums.txt",
      "kustomize",
    ],
  ])("%s is taken from its archive, by its line in the list of sums", async (name, base, file, list, member) => {
    const archive = tarball({ "README.md": { type: "SymbolicLink", linkpath: "docs.md" }, [member]: script(name) });
    await startMirror({
      [base + file]: archive,
      [base + list]: `${sha256("")}  other.zip\n${sha256(archive)}  ${file}\n`,
    });
    expect(await versionOf(await findProgram(name))).toBe(name);
  });

  test.each([
    ["another checksum", sha256("other")],
    ["no checksum", `${sha256(script(kubectl))}  another-file`],
  ])("a download with %s is not installed", async (_, sums) => {
    await startMirror({ ...published(kubectl), [`${kubectl}.sha256`]: sums });
    await expect(findProgram("kubectl")).rejects.toMatchObject({ code: "checksum-mismatch" });
    expect(installed()).toEqual([]);
  });

  test("a minor version of Kubernetes that has no pin is its first release", async () => {
    const newer = server.replace("1.34.3", "1.36.0");
    const mirror = await startMirror(published(newer));
    for (const _ of [1, 2]) {
      expect(await versionOf(await findProgram("kube-apiserver", { version: "1.36" }))).toBe(newer);
    }
    expect(mirror.requests).toHaveLength(2);
  });

  test("a version that conda-forge lacks is downloaded, unless LADING_INSTALLER is conda", async () => {
    const newer = server.replace("1.34.3", "1.36.2");
    const routes = Object.entries(published(newer)).map(([path, body]) => [path.slice(1), body]);
    const internet = await startInternet(["dl.k8s.io"], Object.fromEntries(routes));
    onTestFinished(() => internet.close());
    for (const [name, value] of Object.entries(internet.env)) vi.stubEnv(name, value);
    vi.stubEnv("PATH", emptyConda());
    pretend("platform", "linux");
    pretend("arch", "x64");
    const find = () => findProgram("kube-apiserver", { version: "1.36.2" });

    vi.stubEnv("LADING_INSTALLER", "conda");
    await expect(find()).rejects.toMatchObject({
      details: ["nothing provides it"],
      hint: expect.stringContaining("unset LADING_INSTALLER"),
    });
    expect(internet.requests).toEqual([]);
    vi.stubEnv("LADING_INSTALLER", undefined);
    expect(await versionOf(await find())).toBe(newer);
  });

  test.each([
    ["arm64", "kube-apiserver", false, undefined, "Run `brew install micromamba etcd`. Lading then installs"],
    ["arm64", "kube-apiserver", true, "download", "and set LADING_INSTALLER=conda"],
    ["arm64", "kube-apiserver", true, undefined, "only conda-forge has builds of it. Use one of 1.34.3"],
    ["arm64", "etcd", true, undefined, "Run `brew install etcd`"],
    ["arm64", "etcd", false, "download", "Run `brew install etcd`"],
    ["x64", "kube-apiserver", false, undefined, "no build of it for Intel Macs. Run Lading in a Linux VM"],
    ["x64", "kube-controller-manager", true, "conda", "no build of it for Intel Macs. Run Lading in a Linux VM"],
  ])("on macOS %s, the hint for %s leads on (conda: %s, installer: %s)", async (arch, name, hasConda, choice, hint) => {
    pretend("platform", "darwin");
    pretend("arch", arch);
    vi.stubEnv("LADING_INSTALLER", choice);
    if (hasConda) vi.stubEnv("PATH", emptyConda());
    await expect(findProgram(name)).rejects.toMatchObject({
      code: "program-unavailable",
      hint: expect.stringContaining(hint),
    });
  });

  test("a version that was never released is an error", async () => {
    await startMirror({});
    await expect(findProgram("kubectl", { version: "1.34.99" })).rejects.toThrow(/kubectl 1.34.99: .* 404/);
  });

  test("an unsupported platform is named, with what to do", async () => {
    const mirror = await startMirror({});
    Object.defineProperty(process, "platform", { value: "darwin" });
    await expect(findProgram("kube-apiserver")).rejects.toThrow("there is no download of it for darwin");
    Object.defineProperty(process, "arch", { value: "mips" });
    await expect(findProgram("helm")).rejects.toMatchObject({
      message: "helm 4.2.0 is not installed, and Lading cannot install programs on darwin/mips",
      hint: "Put helm on PATH, or name its file in LADING_HELM.",
    });
    expect(mirror.requests).toEqual([]);
  });

  test("processes that install at once share one download, and clear up after one that was killed", async () => {
    const arm = kubectl.replace("amd64", "arm64");
    const routes = [kubectl, arm].flatMap((path) => [path, path.replace("linux", "darwin")]);
    const mirror = await startMirror(Object.assign({}, ...routes.map((path) => published(path, script("new")))));
    const { pid: dead } = spawnSync(process.execPath, ["-e", ""]);
    mkdirSync(join(cache, `programs/.staging-${dead}-left`), { recursive: true });
    const host = sha256(hostname()).slice(0, 8);
    writeFiles(cache, { [`programs/.install-lock/claim-${host}-${dead}-left`]: "" });
    const outfile = join(folder(), "programs.cjs");
    buildSync({ entryPoints: [join(root, "src/tools/programs.ts")], bundle: true, platform: "node", outfile });
    const find = 'require(process.argv[1]).findProgram("kubectl").then(console.log)';
    const results = await Promise.all([1, 2, 3].map(() => runProgram(process.execPath, ["-e", find, outfile])));
    for (const { stdout } of results) expect(await versionOf(stdout.trim())).toBe("new");
    expect(mirror.requests).toHaveLength(2);
    expect(installed()).toEqual(["kubernetes-client-1.34.3"]);
  });
});

test.skipIf(!conda)("the pinned version is installed from conda-forge, and runs from the cache", async () => {
  vi.stubEnv("PATH", realPath);
  vi.stubEnv("LADING_INSTALLER", "conda");
  const { installProgram } = await import("../../src/tools/install/install.js");
  const path = join(cache, "programs/kustomize-5.8.1/bin/kustomize");
  await installProgram({ name: "kustomize", version: "5.8.1", path });
  vi.stubEnv("PATH", folder());
  expect(await findProgram("kustomize")).toBe(path);
  expect(await versionOf(path)).toBe("v5.8.1");
});
