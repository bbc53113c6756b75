import "reflect-metadata";
import { execFileSync, spawn } from "node:child_process";
import { KeyObject, randomUUID, sign, webcrypto } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { X509CertificateGenerator } from "@peculiar/x509";
import { createAuthority } from "../../src/sandbox/control-plane/certificates.js";
import { folder } from "./files.js";
import { startUpstream } from "./upstream.js";

export const LOGIN = { username: "ada", password: "open:sesame-4711" };
export const REFRESH_TOKEN = "refresh-0815";
/** With bcrypt's lowest cost, since the registry checks the password at every request. */
const HTPASSWD = "ada:$2b$04$O3E7ZAfdkgNDnVv2ZB.nzezUkRK1bxIpkXetTesLmAW9EXRPrCrYG\n";
const AUTH = Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString("base64");

/** Debian's `docker-registry`: from the PATH, or else unpacked from its package into the per-user cache. */
function findRegistry() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "lading/test-programs");
  const cached = join(cache, "docker-registry");
  const found = [...(process.env.PATH ?? "").split(delimiter), cache]
    .map((dir) => join(dir, "docker-registry"))
    .find((path) => existsSync(path));
  if (found) return found;
  mkdirSync(cache, { recursive: true });
  const cwd = mkdtempSync(join(cache, "download-"));
  const run = (program, ...args) => execFileSync(program, args, { cwd, stdio: "pipe" });
  try {
    try {
      run("apt-get", "download", "docker-registry");
    } catch (error) {
      if (process.getuid?.() !== 0) throw error;
      run("apt-get", "update");
      run("apt-get", "download", "docker-registry");
    }
    run("dpkg", "-x", readdirSync(cwd)[0], "files");
    renameSync(join(cwd, "files/usr/bin/docker-registry"), cached);
    return cached;
  } catch (error) {
    if (process.env.CI) throw new Error(`CI needs docker-registry, which cannot be had: ${error.message}`);
    return undefined;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

const program = findRegistry();

/** Tests that need a registry are skipped where there is none to be had: `describe.skipIf(!hasRegistry)`. */
export const hasRegistry = program !== undefined;

/** The variables that make `config` the only Docker configuration, and hide the logins of whoever runs the tests. */
export function loginEnv(config = {}) {
  const dir = folder({ "config.json": JSON.stringify(config) });
  const none = join(dir, "none");
  return { DOCKER_CONFIG: dir, HELM_REGISTRY_CONFIG: none, HELM_REPOSITORY_CONFIG: none, NETRC: none };
}

/**
 * A real registry on loopback. `auth` is `"htpasswd"`, `"token"` or nothing. It gives `host`, a `dockerConfig` that
 * logs in (the text of a pull Secret), `env` with that as the user's own, and `stop()`. With `tls`, `env` also names its CA.
 */
export async function startRegistry({ auth, tls } = {}) {
  const tokens = auth === "token" ? await startTokenService() : undefined;
  const authority = tls && (await createAuthority("test-registry"));
  const { cert = "", key = "" } = tls ? await authority.issue("CN=registry", ["127.0.0.1"]) : {};
  const dir = folder({
    htpasswd: HTPASSWD,
    "issuer.pem": tokens?.certificate ?? "",
    cert,
    key,
    "ca.pem": authority?.cert ?? "",
  });
  const service = { realm: tokens?.realm, service: "test", issuer: "test", rootcertbundle: join(dir, "issuer.pem") };
  const methods = { htpasswd: { realm: "test", path: join(dir, "htpasswd") }, token: service };
  const config = {
    version: "0.1",
    log: { accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: join(dir, "data") } },
    http: {
      addr: "127.0.0.1:0",
      secret: "test",
      tls: tls && { certificate: join(dir, "cert"), key: join(dir, "key") },
    },
    auth: auth && { [auth]: methods[auth] },
  };
  const file = join(folder({ "config.yml": config }), "config.yml");
  const child = spawn(program, ["serve", file], { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  const ended = once(child, "exit").finally(() => process.off("exit", kill));
  const host = await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (chunk) => {
      log = (log + chunk).slice(-10_000);
      const address = /listening on (127\.0\.0\.1:\d+)[",]/.exec(log)?.[1];
      if (address) resolve(address);
    });
    ended.then(() => reject(new Error(`the registry ended: ${log}`)), reject);
  });
  const login = { auths: { [host]: { auth: AUTH } } };
  return {
    host,
    storage: join(dir, "data"),
    tokens,
    dockerConfig: JSON.stringify(login),
    env: { ...loginEnv(login), ...(tls && { SSL_CERT_FILE: join(dir, "ca.pem") }) },
    async stop() {
      kill();
      await Promise.all([ended, tokens?.close()]);
    },
  };
}

/** Signs tokens that the registry trusts: for anything with the login, and without it for pulls under `public/`. */
async function startTokenService() {
  const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(signingAlgorithm, true, ["sign", "verify"]);
  const subject = { name: "CN=test", keys, signingAlgorithm };
  const certificate = await X509CertificateGenerator.createSelfSigned(subject, webcrypto);
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const server = await startUpstream({
    "/token": async (request, response) => {
      const isForm = request.method === "POST";
      const fields = new URLSearchParams(isForm ? await text(request) : request.url.split("?")[1]);
      const offered = isForm ? fields.get("refresh_token") : request.headers.authorization;
      if (offered && offered !== (isForm ? REFRESH_TOKEN : `Basic ${AUTH}`)) return response.writeHead(401).end();
      const access = fields
        .getAll("scope")
        .flatMap((scopes) => scopes.split(" "))
        .map((scope) => scope.split(":"))
        .filter(([, name]) => offered || name.startsWith("public/"))
        .map(([type, name, actions]) => ({ type, name, actions: offered ? actions.split(",") : ["pull"] }));
      const now = Math.floor(Date.now() / 1000);
      const claims = {
        iss: "test",
        aud: fields.get("service"),
        nbf: now - 60,
        exp: now + 600,
        jti: randomUUID(),
        access,
      };
      const signed = `${encode({ typ: "JWT", alg: "ES256", x5c: [certificate.toString("base64")] })}.${encode(claims)}`;
      const signature = sign("sha256", Buffer.from(signed), {
        key: KeyObject.from(keys.privateKey),
        dsaEncoding: "ieee-p1363",
      });
      response.end(
        JSON.stringify({ [isForm ? "access_token" : "token"]: `${signed}.${signature.toString("base64url")}` }),
      );
    },
  });
  return { ...server, realm: `${server.url}/token`, certificate: certificate.toString("pem") };
}
