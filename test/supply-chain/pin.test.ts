import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { openProject } from "../../src/operations/open-project.js";
import { render } from "../../src/operations/render.js";
import { chart, inFolder } from "../support/charts.js";
import { lading } from "../support/cli.js";
import { folder, snapshot, writeFiles } from "../support/files.js";
import { forwardTo, mirrored, NO_INTERNET, podWith, pushImage, startGateway } from "../support/images.js";
import { startInternet } from "../support/internet.js";
import { hasCorpus } from "../support/paths.js";
import { corpusOperator, project, pulledProject } from "../support/project.js";
import { hasRegistry, startRegistry } from "../support/registry.js";

const cli = (cwd, args, env?) => lading(args.split(" "), { cwd, env: { ...NO_INTERNET, ...env } });
const imagesIn = (dir, environment?) =>
  render({ dir, environment }).flatMap(({ spec }) => spec?.containers?.map(({ image }) => image) ?? []);
const lockOf = (dir) => JSON.parse(readFileSync(join(dir, "lading.lock"), "utf8"));
const MIRROR = "mirror.example.com/platform";

describe.skipIf(!hasRegistry)("images.pin", () => {
  let registry;
  beforeAll(async () => {
    registry = await startRegistry();
  });
  afterAll(() => registry?.stop());
  const app = (more = {}) => ({ app: { path: "a.yaml", ...more } });

  it("keeps digests in the lock, leaves the vendored files as they are, and follows each environment", async () => {
    const image = `${registry.host}/pin/app:1`;
    const { digest, platforms } = await pushImage(image, { platforms: ["linux/amd64", "linux/arm64"] });
    const environments = {
      prod: { images: { mirror: MIRROR, pullSecrets: ["login"] } },
      edge: { images: { platform: "linux/arm64" } },
      dev: { extends: "prod", images: { pin: false, mirror: false } },
    };
    const dir = project({ images: { pin: true }, operators: app(), environments }, { "a.yaml": podWith(image) });
    expect((await cli(dir, "pull")).code).toBe(0);
    expect(lockOf(dir)).toMatchObject({
      lockVersion: 4,
      operators: { app: { local: { images: { pins: { [image]: { digest } } } } } },
    });
    expect(snapshot(join(dir, "vendored"))).toEqual({ "app/local/01-a.yaml": snapshot(dir)["a.yaml"] });
    expect([undefined, "prod", "edge", "dev"].flatMap((environment) => imagesIn(dir, environment))).toEqual([
      `${image}@${digest}`,
      `${mirrored(MIRROR, image)}@${digest}`,
      `${image}@${platforms["linux/arm64"]}`,
      image,
    ]);
    expect(render({ dir, environment: "prod" })[0].spec.imagePullSecrets).toEqual([{ name: "login" }]);
    expect((await cli(dir, "images --env prod --exit-code")).code).toBe(0);
    expect((await cli(dir, "pull")).stdout).toContain("Nothing to change");

    writeFiles(dir, { "lading.yaml": { name: "test", operators: app() } });
    await cli(dir, "pull");
    expect(lockOf(dir)).toEqual(lockOf(await pulledProject({ operators: app() }, { "a.yaml": podWith(image) })));
  });

  it("refuses a tag that has moved, until that is accepted", async () => {
    const image = `${registry.host}/moved/app:1`;
    const first = await pushImage(image);
    const dir = await pulledProject({ images: { pin: true }, operators: app() }, { "a.yaml": podWith(image) });
    const [before, second] = [snapshot(dir), await pushImage(image)];
    const refused = await cli(dir, "pull");
    expect(refused.code).toBe(1);
    expect(refused.stderr).toContain(`${image}: the digest was ${first.digest}, and is ${second.digest}`);
    expect(refused.stderr).toContain("--accept-changed=app");
    expect(snapshot(dir)).toEqual(before);
    await cli(dir, "pull --accept-changed=app");
    expect(imagesIn(dir)).toEqual([`${image}@${second.digest}`]);
  });

  it("names every image that cannot be pinned, with its place, and writes nothing", async () => {
    await pushImage(`${registry.host}/arm/app:1`, { platforms: ["linux/arm64", "linux/s390x"] });
    const pod = podWith(`${registry.host}/none/a:1`, `${registry.host}/arm/app:1`);
    const dir = project({ images: { pin: true, platform: "linux/amd64" }, operators: app() }, { "a.yaml": pod });
    const { code, stderr } = await cli(dir, "pull");
    expect(code).toBe(1);
    expect(stderr).toMatch(/none\/a:1, in Pod default\/app spec.containers\[0\].image\n.*has no tag 1/);
    expect(stderr).toContain("has no image for linux/amd64: it has linux/arm64, linux/s390x");
    expect(Object.keys(snapshot(dir))).toEqual(["a.yaml", "lading.yaml"]);
  });

  it("is out of date once it is turned on, or once a substitution names another image", async () => {
    for (const tag of ["1", "2"]) await pushImage(`${registry.host}/var/app:${tag}`);
    const config = (TAG, images) => ({
      name: "test",
      images,
      operators: app({ substitute: true }),
      environments: { prod: { substitutions: { TAG } } },
    });
    const dir = await pulledProject(config("1", {}), { "a.yaml": podWith(`${registry.host}/var/app:\${TAG}`) });
    writeFiles(dir, { "lading.yaml": config("1", { pin: true }) });
    expect(await cli(dir, "check")).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("pulled before `images` was set"),
    });
    expect(() => imagesIn(dir, "prod")).toThrow("pulled before `images` was set");
    await cli(dir, "pull");
    expect((await cli(dir, "check")).code).toBe(0);
    writeFiles(dir, { "lading.yaml": config("2", { pin: true }) });
    expect(await cli(dir, "check")).toMatchObject({ code: 3, stdout: expect.stringContaining("var/app:2") });
    expect(() => imagesIn(dir, "prod")).toThrow(/not pinned.*\n.*var\/app:2/);
  });

  it("travels in artifacts and packages, whose digests a later pull does not resolve again", async () => {
    const gateway = await startGateway(registry.host);
    const image = `${gateway.host}/travel/app:1`;
    const { digest } = await pushImage(image);
    const config = { images: { pin: true, mirror: MIRROR }, operators: app({ version: "1" }) };
    const dir = await pulledProject(config, { "a.yaml": podWith(image) });
    gateway.close();
    await cli(dir, `push ${registry.host}/artifacts`);
    await cli(dir, "pack");
    const sources = [{ oci: { ref: `${registry.host}/artifacts/app` } }, { package: join(dir, "test-0.0.0.tgz") }];
    for (const source of sources) {
      const operators = { app: { version: "1", ...source } };
      expect(imagesIn(await pulledProject({ operators }))).toEqual([`${mirrored(MIRROR, image)}@${digest}`]);
      const own = await pulledProject({ images: { pin: true, mirror: "own.example.com" }, operators });
      expect(imagesIn(own)).toEqual([`${mirrored("own.example.com", image)}@${digest}`]);
    }
    const unpacked = folder();
    (await import("tar")).extract({ file: sources[1].package, cwd: unpacked, sync: true });
    const { getOperatorResources } = await import(join(unpacked, "package/index.js"));
    expect(getOperatorResources("app")[0].spec.containers[0].image).toBe(`${mirrored(MIRROR, image)}@${digest}`);
  });

  it.skipIf(!hasCorpus)(
    "redirects the PostgreSQL image that is compiled into the real CloudNativePG, and mirrors it",
    async () => {
      const internet = await startInternet(["ghcr.io"], new Proxy({}, { get: () => forwardTo(registry.host) }));
      await pushImage(`${registry.host}/cloudnative-pg/cloudnative-pg:1.25.2`);
      const { digest } = await pushImage(`${registry.host}/cloudnative-pg/postgresql:17.5`);
      await pushImage(`${registry.host}/cloudnative-pg/pgbouncer:1.24.1`);
      const mirror = `${registry.host}/site`;
      const dir = project({
        images: { pin: true, mirror },
        operators: { db: corpusOperator("cloudnative-pg", "1.25.2") },
      });
      await cli(dir, "pull", internet.env);
      const copied = await cli(dir, "mirror -o json", internet.env);
      internet.close();
      const postgres = `${mirror}/ghcr.io/cloudnative-pg/postgresql`;
      expect(JSON.parse(copied.stdout).images.map(({ image }) => image)).toContain(`${postgres}@${digest}`);
      const { env } = render({ dir }).find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0];
      expect(env).toContainEqual({ name: "POSTGRES_IMAGE_NAME", value: `${postgres}:17.5@${digest}` });
      // This version has no setting for the image of its poolers.
      expect(JSON.parse(copied.stdout).images).toHaveLength(3);
      const { code, stderr } = await cli(dir, "images --exit-code");
      expect([code, stderr]).toEqual([3, expect.stringContaining("pgbouncer:1.24.1, which no object names")]);
    },
  );
});

it("a compiled-in image of an unknown version is warned of, and takes its tag from images.add", async () => {
  const files = { "a.yaml": podWith("ghcr.io/cloudnative-pg/cloudnative-pg:1.23.0") };
  const config = (images) => ({ images: { mirror: MIRROR }, operators: { db: { path: "a.yaml", images } } });
  const dir = project(config({}), files);
  expect((await cli(dir, "pull")).stderr).toContain("cloudnative-pg/postgresql with a tag that Lading does not know");
  expect(render({ dir })[0].spec.containers[0].env).toBeUndefined();
  const added = await pulledProject(config({ add: ["ghcr.io/cloudnative-pg/postgresql:16.3"] }), files);
  expect(render({ dir: added })[0].spec.containers[0].env[0].value).toBe(
    `${MIRROR}/ghcr.io/cloudnative-pg/postgresql:16.3`,
  );
});

it("update warns of a patch that keeps an old image, and pull of a value that does", async () => {
  const patches = [{ patch: JSON.stringify(podWith("mine.example.com/app:v1.0.0")) }];
  const files = Object.fromEntries(
    ["v1.0.0", "v1.1.0"].map((version) => [`${version}.yaml`, podWith(`example.com/app:${version}`)]),
  );
  const dir = project({ operators: { app: { version: "v1.0.0", path: "{version}.yaml", patches } } }, files);
  expect((await cli(dir, "pull")).stderr).not.toContain("warning");
  expect((await cli(dir, "update app@v1.1.0")).stderr).toContain(
    "patches[0] of app v1.1.0 keeps Pod app at mine.example.com/app:v1.0.0, though upstream has example.com/app:v1.1.0",
  );

  const template = JSON.stringify(podWith("example.com/app:{{ .Values.image.tag | default .Chart.AppVersion }}"));
  const own = inFolder({
    ...chart({ pod: template }),
    "Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\nappVersion: v1.1.0\n",
  });
  const held = project({ operators: { app: { helm: { chart: "chart", values: { image: { tag: "v1.0.0" } } } } } }, own);
  expect((await cli(held, "pull")).stderr).toContain(
    "image.tag keeps an image at v1.0.0, though this version of the chart comes with v1.1.0",
  );
});

it.each([
  [{ images: { mirror: "https://example.com/a" } }, {}, "with no scheme"],
  [{ images: { mirror: "platform" } }, {}, "expected a registry"],
  [{ images: { mirror: true } }, {}, "can be `false`, but not `true`"],
  [{ images: { platform: "arm64" } }, {}, "such as linux/amd64"],
  [{ images: { pin: false, verify: { key: "a" } } }, {}, "`images.verify` needs `pin`"],
  [{ images: { verify: { issuer: "a" } } }, {}, "`key`, or `issuer` and `subject`"],
  [{ images: { verify: { keyring: "a" } } }, {}, "unknown key `keyring`"],
  [{}, { verify: { key: "a" } }, "only a source that is in a registry"],
  [{}, { verify: { keyring: "a" } }, "is for a `helm` source"],
  [{}, { images: { add: ["--insecure"] } }, "expected an image"],
  [{}, { images: { add: [{ image: "a:1", env: "A" }] } }, "`container` goes together"],
])("refuses %j with %j", async (top, own, cause) => {
  const dir = project({ ...top, operators: { app: { path: "a.yaml", ...own } } });
  await expect(async () => openProject(dir)).rejects.toMatchObject({
    code: "invalid-config",
    message: expect.stringContaining(cause),
    place: { line: expect.any(Number) },
  });
});
