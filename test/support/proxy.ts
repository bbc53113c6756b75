import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { Agent, request } from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { loadAccess } from "../../src/kube/connection/connect.js";
import { createAuthority } from "../../src/sandbox/control-plane/certificates.js";
import { deriveKubeconfig } from "./cluster.js";

const without = (headers, names) => Object.fromEntries(Object.entries(headers).filter(([name]) => !names.test(name)));
/** Without an error, an HTTP/2 stream would be reset as one that has ended well. */
const cut = (outgoing) => outgoing.destroy(new Error("cut by the test"));

/**
 * A proxy on loopback in front of the sandbox of `kubeconfig`, with a kubeconfig of its own for the same user. Like
 * the API server, it speaks HTTP/2.
 *
 * `fault(request)`, which may be async, sees each `{ method, path, query, dryRun, watch, body }` and gives nothing to
 * pass it on, `"drop"` to reset the stream at once, `"drop-reply"` to reset it once the server has done the work, or
 * `{ status, headers?, body? }` to answer in the server's place. `{ onReply }` is `"drop-reply"` with a call first.
 * `latency` and `fault` can be changed on the result.
 * `prefix` is a path that the server's URL then has.
 */
export async function startProxy(kubeconfig, { latency = 0, fault, prefix = "" } = {}) {
  const access = loadAccess({ kubeconfig });
  const { cert, key, headers } = await access.credentials();
  const agent = new Agent({ keepAlive: true, ca: access.ca, cert, key });
  const authority = await createAuthority("test-proxy");
  const token = crypto.randomUUID();
  const watches = new Set();

  async function relay(incoming, outgoing) {
    const { authorization, host: _, ...passed } = without(incoming.headers, /^:/);
    if (authorization !== `Bearer ${token}`) return outgoing.writeHead(401).end();
    if (!incoming.url.startsWith(`${prefix}/`)) return outgoing.writeHead(404).end();
    const path = incoming.url.slice(prefix.length);
    const url = new URL(access.server + path);
    const query = Object.fromEntries(url.searchParams);
    let isGone = false;
    outgoing.on("close", () => (isGone = true));
    const body = await buffer(incoming);
    const seen = {
      method: incoming.method,
      path: url.pathname,
      query,
      dryRun: "dryRun" in query || (incoming.method === "DELETE" && body.includes('"dryRun"')),
      watch: ["true", "1"].includes(query.watch ?? query.follow),
      body: body.toString(),
    };
    proxy.requests.push(seen);
    if (proxy.latency) await sleep(proxy.latency);
    const verdict = await proxy.fault?.(seen);
    if (verdict === "drop" || isGone) return cut(outgoing);
    if (verdict?.status) {
      const text = typeof verdict.body === "object" ? JSON.stringify(verdict.body) : verdict.body;
      return outgoing.writeHead(verdict.status, verdict.headers).end(text);
    }
    const upstream = request(url, { agent, method: incoming.method, headers: { ...passed, ...headers } }, (reply) => {
      verdict?.onReply?.();
      if (verdict === "drop-reply" || verdict?.onReply) return cut(outgoing);
      outgoing.writeHead(reply.statusCode, without(reply.headers, /^(connection|keep-alive|transfer-encoding)$/));
      outgoing.flushHeaders();
      reply.on("error", () => cut(outgoing)).pipe(outgoing);
      if (seen.watch) watches.add(outgoing);
    });
    upstream.on("error", () => cut(outgoing)).end(body);
    outgoing.on("close", () => {
      watches.delete(outgoing);
      if (!outgoing.writableEnded) upstream.destroy();
    });
  }

  const tls = await authority.issue("CN=proxy", ["127.0.0.1"]);
  const server = createSecureServer({ ...tls, allowHTTP1: true, maxSessionMemory: 1024 }, (incoming, outgoing) =>
    relay(incoming, outgoing).catch(() => cut(outgoing)),
  );
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    kubeconfig: deriveKubeconfig(kubeconfig, {
      user: { token },
      cluster: {
        server: `https://127.0.0.1:${server.address().port}${prefix}`,
        "certificate-authority-data": Buffer.from(authority.cert).toString("base64"),
      },
    }),
    latency,
    fault,
    requests: [],
    /** The requests that could change something. */
    writes: () => proxy.requests.filter(({ method, dryRun }) => method !== "GET" && !dryRun),
    /** How many watches are streaming. */
    openWatches: () => watches.size,
    cutWatches() {
      for (const watch of watches) cut(watch);
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      agent.destroy();
    },
  };
  return proxy;
}
