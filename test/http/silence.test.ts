import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, test, vi } from "vitest";
import { createHttp1 } from "../../src/http/connections/http1.js";
import { ConnectionPool } from "../../src/http/connections/pool.js";
import { download } from "../../src/http/download.js";
import { startUpstream } from "../support/upstream.js";

// A request is sent again after 2 s of silence, and fails after 4 s more.
beforeAll(() => vi.stubEnv("LADING_TEST_TIMEOUT_SCALE", "0.05"));
afterAll(() => vi.unstubAllEnvs());

async function serve({ onTestFinished }, route) {
  const upstream = await startUpstream({ "/file": route });
  onTestFinished(upstream.close);
  return { url: `${upstream.url}/file`, origin: upstream.url, requests: upstream.requests };
}

/** A server that accepts connections and never writes to them. */
async function mute({ onTestFinished }) {
  const sockets = new Set();
  const server = createServer((socket) => {
    sockets.add(socket.resume());
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { host: `127.0.0.1:${server.address().port}`, sockets };
}

const GET = { path: "/", method: "GET", headers: {} };

// These tests mostly wait, so they run side by side.
describe.concurrent("an upstream host", () => {
  test.for([
    ["before its headers", () => {}],
    ["in the middle of the body", (response) => response.writeHead(200, { "content-length": 9 }).write("who")],
  ])("that goes silent %s is asked again, and then given up on", async ([_, stall], context) => {
    const flaky = await serve(context, (_, response) => (flaky.requests[1] ? response.end("whole") : stall(response)));
    const dead = await serve(context, (_, response) => stall(response));
    const failing = context.expect(download(dead.url)).rejects.toThrow(`${dead.url}: the server sent nothing for 4s`);
    context.expect(String((await download(flaky.url)).bytes)).toBe("whole");
    await failing;
    context.expect(dead.requests).toHaveLength(2);
  });

  test("may take any time over a download that keeps moving", async (context) => {
    const { url, requests } = await serve(context, async (_, response) => {
      for (let part = 0; part < 50; part++) await sleep(100, response.write("x"));
      response.end();
    });
    context.expect((await download(url)).bytes).toHaveLength(50);
    context.expect(requests).toHaveLength(1);
  });

  test("may take any time over an upload that keeps moving", async (context) => {
    const body = Buffer.alloc(64 * 2 ** 20);
    const { origin } = await serve(context, async (request, response) => {
      let size = 0;
      for await (const { length } of request) {
        size += length;
        // 64 pauses in all: longer than the request may be silent.
        if (size % 2 ** 20 < length) await sleep(80);
      }
      response.end(`${size}`);
    });
    const pool = new ConnectionPool((sockets) => createHttp1({}, undefined, sockets));
    context.onTestFinished(() => pool.close());
    const reply = await pool.request({ origin, path: "/file", method: "PUT", headers: {}, body, silence: 4000 });
    context.expect(await reply.body.text()).toBe(`${body.length}`);
  });

  test.for([
    ["the TLS handshake", () => undefined],
    ["an HTTP proxy", (host) => new URL(`http://${host}`)],
    ["a SOCKS proxy", (host) => new URL(`socks5://${host}`)],
  ])("is not waited for in %s, and the socket is closed", async ([_, proxyAt], context) => {
    const { host, sockets } = await mute(context);
    const pool = new ConnectionPool((open) => createHttp1({}, proxyAt(host), open));
    const request = { ...GET, origin: `https://${host}` };
    await context.expect(pool.request({ ...request, silence: 2000 })).rejects.toThrow(/timeout|no reply/i);
    await context.expect.poll(() => sockets.size, { timeout: 30_000 }).toBe(0);

    const controller = new AbortController();
    const cancelled = pool.request({ ...request, silence: 600_000, signal: controller.signal });
    controller.abort(new Error("enough"));
    await context.expect(cancelled).rejects.toThrow("enough");
  });
});
