import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { sha256 } from "../../src/base/digest.js";
import { pushArtifact } from "../../src/oci/content.js";
import { findLogins } from "../../src/oci/login.js";
import { formatReference, isSafeAddress, parseReference } from "../../src/oci/reference.js";
import { Repository } from "../../src/oci/repository.js";
import { listTags } from "../../src/oci/tags.js";
import { encodeComponent } from "../../src/project/component.js";
import { buildArtifact, pullComponent } from "../../src/sources/artifact.js";
import { folder } from "../support/files.js";
import { hasRegistry, LOGIN, loginEnv, REFRESH_TOKEN, startRegistry } from "../support/registry.js";
import { startUpstream } from "../support/upstream.js";

const STALE = { username: "ada", password: "last-year" };
const component = (text) => ({ formatVersion: 1, version: "1.0.0", manifests: [{ name: "01-a.yaml", text }] });
const use = (env) => {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
};

function push(ref, profiles = { default: component("a") }) {
  const reference = parseReference(ref);
  const artifact = buildArtifact("a", "1.0.0", new Map(Object.entries(profiles)));
  return pushArtifact(new Repository(reference, "pull,push", {}), reference.tag, artifact);
}

/** The first login that would be tried. A failure to look one up is thrown. */
async function findLogin(reference, options) {
  const { value } = await findLogins(reference, options).next();
  if (value instanceof Error) throw value;
  return value;
}

/** Puts a credential helper named `test` on the PATH. */
function helper(script) {
  const dir = folder({ "docker-credential-test": `#!/bin/sh\n${script}\n` });
  chmodSync(join(dir, "docker-credential-test"), 0o755);
  vi.stubEnv("PATH", dir + delimiter + process.env.PATH);
}

beforeEach(() => use(loginEnv()));
afterEach(() => vi.unstubAllEnvs());

describe.skipIf(!hasRegistry).each(["htpasswd", "token"])("a real registry with %s authentication", (auth) => {
  let registry;
  let ref;
  let digest;
  beforeAll(async () => {
    registry = await startRegistry({ auth });
    ref = `${registry.host}/team/a:1.0.0`;
    use(registry.env);
    ({ digest } = await push(ref, { default: component("a"), prod: component("b") }));
  });
  afterAll(() => registry.stop());

  it("gives back each profile, by tag and by digest, and lists the tag", async () => {
    use(registry.env);
    expect(await pullComponent({ ref })).toEqual(component("a"));
    expect(await pullComponent({ ref: `${registry.host}/team/a@${digest}`, profile: "prod" })).toEqual(component("b"));
    expect(await listTags(`oci://${ref}`)).toEqual(["1.0.0"]);
    await expect(pullComponent({ ref, profile: "test" })).rejects.toThrow("has no profile test: it has default, prod");
    await expect(pullComponent({ ref: `${ref}-rc` })).rejects.toMatchObject({ code: "not-found" });
  });

  it("says whether a login is missing or refused, and never shows it", async () => {
    await expect(pullComponent({ ref })).rejects.toThrow(`a login is needed to pull from ${registry.host}/team/a`);
    use(loginEnv({ auths: { [registry.host]: { username: "ada", password: "wrong-one" } } }));
    const error = await push(ref).catch((thrown) => thrown);
    expect(error.message).toBe(
      `the login for ${registry.host} was refused, or may not push to ${registry.host}/team/a`,
    );
  });

  it("takes the login from a pull Secret, and from Helm's file", async () => {
    const dockerConfigs = ['{"auths":{}}', registry.dockerConfig];
    expect(await pullComponent({ ref }, { dockerConfigs })).toEqual(component("a"));
    vi.stubEnv("HELM_REGISTRY_CONFIG", join(registry.env.DOCKER_CONFIG, "config.json"));
    expect(await pullComponent({ ref })).toEqual(component("a"));
  });

  it("takes the login from a credential helper", async () => {
    const answer = JSON.stringify({ Username: LOGIN.username, Secret: LOGIN.password });
    helper(`[ "$1 $(cat)" = "get ${registry.host}" ] && echo '${answer}'`);
    use(loginEnv({ credsStore: "absent", credHelpers: { [registry.host]: "test" } }));
    expect(await pullComponent({ ref })).toEqual(component("a"));
  });

  it.each([
    ["a stale login", (host) => ({ auths: { [host]: STALE } })],
    ["a stale token", (host) => ({ auths: { [host]: { registrytoken: "stale" } } })],
    ["a credential helper that is not installed", () => ({ credsStore: "absent" })],
  ])("goes on to Helm's login when Docker has %s", async (_, config) => {
    use(loginEnv(config(registry.host)));
    await expect(pullComponent({ ref })).rejects.toThrow(/was refused|docker-credential-absent is not on the PATH/);
    vi.stubEnv("HELM_REGISTRY_CONFIG", join(registry.env.DOCKER_CONFIG, "config.json"));
    expect(await pullComponent({ ref })).toEqual(component("a"));
    await push(`${registry.host}/team/pushed:1`);
  });

  it("tries each pull Secret, and each entry of one that fits", async () => {
    const stale = JSON.stringify({ auths: { [registry.host]: STALE } });
    const mixed = JSON.stringify({ auths: { [`${registry.host}/team`]: STALE, [registry.host]: LOGIN } });
    expect(await pullComponent({ ref }, { dockerConfigs: [stale, "not JSON", mixed] })).toEqual(component("a"));
  });

  it("takes a layer that is too large for one write", async () => {
    use(registry.env);
    const large = component(randomBytes(1_500_000).toString("hex"));
    await push(`${registry.host}/team/large:1`, { default: large });
    expect(await pullComponent({ ref: `${registry.host}/team/large:1` })).toEqual(large);
  });

  it("refuses a layer that is not what its digest says", async () => {
    use(registry.env);
    await push(`${registry.host}/team/b:1`, { default: component("good") });
    const hash = sha256(encodeComponent(component("good")));
    const blob = join(registry.storage, "docker/registry/v2/blobs/sha256", hash.slice(0, 2), hash, "data");
    writeFileSync(blob, encodeComponent(component("evil")));
    await expect(pullComponent({ ref: `${registry.host}/team/b:1` })).rejects.toMatchObject({
      code: "digest-mismatch",
    });
  });

  if (auth !== "token") return;

  it("pulls with an anonymous token, and with an identity token", async () => {
    use(loginEnv({ auths: { [registry.host]: { identitytoken: REFRESH_TOKEN } } }));
    await push(`${registry.host}/public/a:1`);
    use(loginEnv());
    const asked = registry.tokens.requests.length;
    expect(await pullComponent({ ref: `${registry.host}/public/a:1` })).toEqual(component("a"));
    expect(registry.tokens.requests.length - asked).toBe(1);
    use(loginEnv({ auths: { [registry.host]: STALE } }));
    expect(await pullComponent({ ref: `${registry.host}/public/a:1` })).toEqual(component("a"));
  });
});

describe("a registry's ways", () => {
  let server;
  let host;
  beforeEach(async () => {
    server = await startUpstream();
    host = new URL(server.url).host;
  });
  afterEach(() => server.close());

  it("lists tags over all pages", async () => {
    server.routes["/v2/a/tags/list"] = (request, response) => {
      const last = Number(new URL(request.url, server.url).searchParams.get("last"));
      if (last < 2) response.setHeader("link", `</v2/a/tags/list?n=1&last=${last + 1}>; rel="next"`);
      response.end(JSON.stringify({ tags: [`v${last}`] }));
    };
    expect(await listTags(`${host}/a`)).toEqual(["v0", "v1", "v2"]);
  });

  it("refuses a manifest that is not the one asked for", async () => {
    const digest = `sha256:${sha256("another")}`;
    server.routes[`/v2/a/manifests/${digest}`] = '{"schemaVersion":2}';
    await expect(pullComponent({ ref: `${host}/a@${digest}` })).rejects.toMatchObject({ code: "digest-mismatch" });
  });

  it("tells an image from an artifact", async () => {
    server.routes["/v2/a/manifests/1"] = '{"schemaVersion":2,"manifests":[]}';
    await expect(pullComponent({ ref: `${host}/a:1` })).rejects.toThrow("was not made by `lading push`");
  });

  it("keeps the login from the storage that a registry redirects to", async () => {
    const storage = await startUpstream({ "/tags": (_, response) => response.writeHead(401).end() });
    server.routes["/v2/a/tags/list"] = ({ headers }, response) =>
      headers.authorization
        ? response.writeHead(307, { location: `${storage.url}/tags` }).end()
        : response.writeHead(401, { "www-authenticate": "Basic" }).end();
    use(loginEnv({ auths: { [host]: LOGIN } }));
    await expect(listTags(`${host}/a`)).rejects.toMatchObject({ code: "registry-denied" });
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
    await storage.close();
  });
});

describe("logins", () => {
  const passwordFor = async (ref, keys) => {
    const auths = Object.fromEntries(keys.map((key) => [key, { username: "u", password: key }]));
    return (await findLogin(parseReference(ref), { dockerConfigs: [JSON.stringify({ auths })] }))?.password;
  };

  it.each([
    ["r.test/a", ["https://r.test/v1/"], "https://r.test/v1/"],
    ["docker.io/a", ["https://index.docker.io/v1/"], "https://index.docker.io/v1/"],
    ["r.test/team/a", ["r.test/team", "r.test", "*.test", "r.test/team/ab"], "r.test/team"],
    ["r.test/a", ["*.test"], "*.test"],
    ["a.r.test/a", ["*.test", "r.test"], undefined],
    ["r.test:5000/a", ["r.test"], undefined],
  ])("for %s are chosen among %j", async (ref, keys, chosen) => {
    expect(await passwordFor(ref, keys)).toBe(chosen);
  });

  it("never come from a helper that a pull Secret names", async () => {
    const mark = join(folder(), "ran");
    helper(`touch ${mark}`);
    expect(await findLogin(parseReference("r.test/a"), { dockerConfigs: ['{"credsStore":"test"}'] })).toBeUndefined();
    expect(existsSync(mark)).toBe(false);
  });

  it("are absent if the helper has none, and an error if it fails or is missing", async () => {
    const find = () => findLogin(parseReference("r.test/a"), {});
    use(loginEnv({ credsStore: "test" }));
    await expect(find()).rejects.toThrow("docker-credential-test is not on the PATH");
    helper("echo credentials not found in native keychain; exit 1");
    expect(await find()).toBeUndefined();
    helper("echo the keychain is locked; exit 1");
    await expect(find()).rejects.toThrow("docker-credential-test failed: the keychain is locked");
  });

  it("are an error if the helper never finishes", async () => {
    use({ ...loginEnv({ credsStore: "test" }), LADING_TEST_TIMEOUT_SCALE: "0.001" });
    helper("exec sleep 600");
    await expect(findLogin(parseReference("r.test/a"), {})).rejects.toThrow("docker-credential-test did not finish in");
  });

  it("are not quoted from a broken file", async () => {
    const broken = findLogin(parseReference("r.test/a"), { dockerConfigs: ['{"auths": hunter2'] });
    await expect(broken).rejects.toThrow(/^a pull Secret's .dockerconfigjson is not JSON$/);
  });
});

describe("references", () => {
  it.each([
    ["oci://R.test:5000/a/b:1.0+x", "r.test:5000/a/b:1.0_x"],
    ["docker.io/a", "docker.io/library/a"],
    [`[::1]:5000/a:1@sha256:${"0".repeat(64)}`, `[::1]:5000/a:1@sha256:${"0".repeat(64)}`],
  ])("reads %s", (written, read) => expect(formatReference(parseReference(written))).toBe(read));

  it.each([
    ["team/a", "does not start with a registry's host"],
    ["r.test/../a", "lower-case letters"],
    ["r.test", "lower-case letters"],
    ["r.test/a:-x", "a tag takes"],
    ["r.test/a@sha256:12", "a digest is"],
    ["https://r.test/a", "can only be oci://"],
    ["oci://ada:hunter/2@r.test/a", /^r.test\/a is not an OCI reference: it holds a login$/],
  ])("refuses %s", (written, cause) => expect(() => parseReference(written)).toThrow(cause));

  it("allows plain HTTP on loopback only", () => {
    const addresses = [
      "http://localhost",
      "http://[::1]",
      "https://r.test",
      "http://r.test",
      "http://127.0.0.1.r.test",
    ];
    expect(addresses.map((address) => isSafeAddress(new URL(address)))).toEqual([true, true, true, false, false]);
  });
});
