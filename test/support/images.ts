import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { writeTar } from "../../src/tools/archive.js";
import { findProgram } from "../../src/tools/programs.js";
import { runProgram } from "../../src/tools/run.js";
import { folder } from "./files.js";
import { loginEnv } from "./registry.js";

/** Sends whatever is not for loopback to a closed port, so that no program reaches a default host of its own. */
export const NO_INTERNET = {
  ...loginEnv(),
  ...Object.fromEntries(
    ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"].map((name) => [name, "http://127.0.0.1:9"]),
  ),
  NO_PROXY: "",
  no_proxy: "",
};

/** Runs a real program, and gives what it printed. `program` is a name, or a name and a version. */
export async function run(program, args, { env, cwd } = {}) {
  const [name, version] = program.split(" ");
  const { code, stdout, stderr } = await runProgram(await findProgram(name, { version }), args, {
    cwd,
    env: { ...process.env, ...NO_INTERNET, COSIGN_PASSWORD: "", ...env },
  });
  if (code !== 0) throw new Error(`${program} ${args.join(" ")}: ${stderr}`);
  return stdout.trim();
}

export const crane = (args, env) => run("crane", args, { env });

export const digestOf = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

const OCI = "application/vnd.oci.image";

/** Pushes a new image with crane, as an index if it has several platforms. Gives its digest, and each platform's. */
export async function pushImage(ref, { platforms = ["linux/amd64"], layerBytes = 2000, env } = {}) {
  const files = { "oci-layout": '{"imageLayoutVersion":"1.0.0"}' };
  function blob(mediaType, content) {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    files[`blobs/${digestOf(bytes).replace(":", "/")}`] = bytes;
    return { mediaType, digest: digestOf(bytes), size: bytes.length };
  }
  const manifests = platforms.map((name) => {
    const [os, architecture] = name.split("/");
    const tar = writeTar([["file", Buffer.alloc(layerBytes, randomBytes(100))]], new Date(0));
    const config = blob(`${OCI}.config.v1+json`, {
      os,
      architecture,
      rootfs: { type: "layers", diff_ids: [digestOf(tar)] },
    });
    const layers = [blob(`${OCI}.layer.v1.tar+gzip`, gzipSync(tar, { level: 0 }))];
    const mediaType = `${OCI}.manifest.v1+json`;
    return { ...blob(mediaType, { schemaVersion: 2, mediaType, config, layers }), platform: { os, architecture } };
  });
  const mediaType = `${OCI}.index.v1+json`;
  const top = manifests.length > 1 ? blob(mediaType, { schemaVersion: 2, mediaType, manifests }) : manifests[0];
  await crane(
    ["push", folder({ ...files, "index.json": JSON.stringify({ schemaVersion: 2, manifests: [top] }) }), ref],
    env,
  );
  return {
    digest: top.digest,
    platforms: Object.fromEntries(platforms.map((name, at) => [name, manifests[at].digest])),
  };
}

/** A key pair from the real cosign: the path of the private `key`, and the text of the public one. */
export async function cosignKey() {
  const cwd = folder();
  await run("cosign 3", ["generate-key-pair"], { cwd });
  return { key: join(cwd, "cosign.key"), pub: readFileSync(join(cwd, "cosign.pub"), "utf8") };
}

/** Signs with cosign 2 or 3, and in no transparency log. */
export function sign(version, ref, { key, flags = [] }, env) {
  const local = version === 3 ? ["--use-signing-config=false"] : [];
  return run(`cosign ${version}`, ["sign", "--yes", `--key=${key}`, "--tlog-upload=false", ...local, ...flags, ref], {
    env,
  });
}

/** Whether the real cosign accepts the image's signature. */
export const isSigned = (ref, { pub }, env) =>
  run("cosign 3", ["verify", "--key=key.pub", "--insecure-ignore-tlog", ref], {
    env,
    cwd: folder({ "key.pub": pub }),
  }).then(
    () => true,
    () => false,
  );

/** A request handler that passes everything on to a registry. */
export const forwardTo = (host) => (incoming, response) => {
  const { method, headers, url } = incoming;
  const outgoing = request(`http://${host}${url}`, { method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  );
  incoming.pipe(outgoing.on("error", () => response.destroy()));
};

/**
 * A registry's address of its own, for faults: `requests` lists what was asked, `intercept(request, response)` may
 * answer in the registry's place by returning something, and `close()` makes it unreachable.
 */
export async function startGateway(host) {
  const gateway = { requests: [], intercept: () => undefined };
  const server = createServer((incoming, response) => {
    gateway.requests.push(`${incoming.method} ${incoming.url}`);
    if (!gateway.intercept(incoming, response)) forwardTo(host)(incoming, response);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(gateway, {
    host: `127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}

export const podWith = (...images) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "app" },
  spec: { containers: images.map((image, at) => ({ name: `c${at}`, image })) },
});

/** Where `mirror` has an image of a registry on loopback. */
export const mirrored = (mirror, image) => `${mirror}/${image.replace(/:(?=\d+\/)/, "_")}`;
