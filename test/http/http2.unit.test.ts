import { once } from "node:events";
import { constants, createSecureServer } from "node:http2";
import { createServer as createHttp1Server } from "node:https";
import { connect, createServer as createTcpServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { createServer as createTlsServer } from "node:tls";
import { afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Cluster } from "../../src/kube/cluster.js";
import { createAuthority } from "../../src/sandbox/control-plane/certificates.js";

let authority;
let tls;
beforeAll(async () => {
  authority = await createAuthority("http2");
  tls = await authority.issue("CN=server", ["127.0.0.1"]);
});
afterEach(() => vi.unstubAllEnvs());

/** A server behind a TCP relay. Each of `links` is one connection, which a test can cut or silence. */
async function serve(handle, { settings = {}, create = createSecureServer, headers = {} } = {}) {
  const server = create({ ...tls, settings, allowHTTP1: true, maxSendHeaderBlockLength: 2 ** 20 }, handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const links = [];
  const relay = createTcpServer({ noDelay: true }, (client) => {
    const inner = connect({ port: server.address().port, host: "127.0.0.1", noDelay: true });
    const link = { client, isSilent: false };
    links.push(link);
    for (const [from, to] of [
      [client, inner],
      [inner, client],
    ]) {
      from.on("data", (bytes) => link.isSilent || to.write(bytes));
      from.on("error", () => {}).on("close", () => to.end());
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const cluster = new Cluster({
    name: "faulty",
    server: `https://127.0.0.1:${relay.address().port}`,
    ca: authority.cert,
    credentials: async () => ({ headers }),
  });
  onTestFinished(async () => {
    await cluster.close();
    relay.close();
    server.close();
  });
  return { cluster, links };
}

const version = (request, response) => response.end(request.httpVersion);
const many = (count, work) => Promise.all(Array.from({ length: count }, work));

test("requests at the same time share one connection, also while a watch is open", async () => {
  const { cluster, links } = await serve((request, response) =>
    request.url === "/watch" ? response.write("event\n") : version(request, response),
  );
  expect((await cluster.lines({ path: "/watch" }).next()).value).toBe("event");
  const answers = await many(50, () => cluster.text({ method: "PATCH", path: "/", body: {} }));
  expect(new Set(answers)).toEqual(new Set(["2.0"]));
  expect(links).toHaveLength(1);
});

test("more watches than the server allows on one connection hold no request back", async () => {
  const { cluster, links } = await serve((_, response) => response.write("event\n"), {
    settings: { maxConcurrentStreams: 3 },
  });
  for (let open = 0; open < 7; open++) expect((await cluster.lines({ path: "/" }).next()).value).toBe("event");
  expect(links).toHaveLength(3);
});

test("a server without HTTP/2 gets HTTP/1.1, and so does any server under DISABLE_HTTP2", async () => {
  const old = await serve(version, { create: createHttp1Server });
  expect(await many(3, () => old.cluster.text({ path: "/" }))).toEqual(["1.1", "1.1", "1.1"]);
  vi.stubEnv("DISABLE_HTTP2", "true");
  expect(await (await serve(version)).cluster.text({ path: "/" })).toBe("1.1");
});

test("a repeated header stays repeated and is trimmed, and every warning arrives", async () => {
  const warnings = Array.from({ length: 300 }, (_, index) => `field ${index}`);
  const { cluster } = await serve(
    ({ rawHeaders }, response) => {
      const groups = rawHeaders.filter((_, index) => rawHeaders[index - 1] === "impersonate-group");
      response.writeHead(200, { warning: warnings.map((text) => `299 - "${text}"`) }).end(JSON.stringify(groups));
    },
    { headers: { "impersonate-group": ["a, b", " c "] } },
  );
  const seen = [];
  expect(await cluster.request({ path: "/", onWarning: (text) => seen.push(text) })).toEqual(["a, b", "c"]);
  expect(seen).toEqual(warnings);
});

test("a header that cannot be sent is an error at once, which does not show its value", async () => {
  const handle = vi.fn(version);
  const { cluster } = await serve(handle, { headers: { authorization: "Bearer top\nsecret" } });
  const error = await cluster.text({ path: "/" }).catch((thrown) => thrown);
  expect(error.message).toMatch(/Invalid character in header content \["authorization"\]/);
  expect(error.message).not.toContain("secret");
  expect(handle).not.toHaveBeenCalled();
});

test("large bodies at the same time arrive whole, in both directions", async () => {
  const { cluster } = await serve(async (request, response) => response.end(await buffer(request)));
  const body = "é".repeat(1_500_000);
  const echoes = await many(8, () => cluster.text({ method: "PUT", path: "/", body: Buffer.from(body) }));
  expect(echoes.map((echo) => echo === body)).toEqual(Array(8).fill(true));
});

test("a refusal that comes before the server has read the body is reported", async () => {
  const { cluster } = await serve((_, response) => response.writeHead(413).end("too long"));
  const sent = cluster.text({ method: "POST", path: "/", body: Buffer.alloc(8 * 2 ** 20), once: true });
  await expect(sent).rejects.toMatchObject({ status: 413 });
});

const CUTS = {
  "the connection is closed": (_, { client }) => client.end(),
  "the connection is reset": (_, { client }) => client.resetAndDestroy(),
  "the stream is reset": ({ stream }) => stream.destroy(new Error("panic")),
  "the stream is reset with no error": ({ stream }) => stream.destroy(),
  "the server gives up the session": ({ stream }) => stream.session.goaway(constants.NGHTTP2_INTERNAL_ERROR),
};

test.each(Object.keys(CUTS))("half a reply is never taken for the whole when %s", async (cut) => {
  let calls = 0;
  const { cluster, links } = await serve((_, response) => {
    if (calls++ % 2 === 1) return response.end("the whole");
    // The client answers the ping once it has the first half.
    response.write("the ", () => response.stream.session.ping(() => CUTS[cut](response, links.at(-1))));
  });
  expect(await cluster.text({ path: "/" })).toBe("the whole");
  await expect(cluster.text({ method: "POST", path: "/", once: true })).rejects.toMatchObject({
    code: "unreachable",
    hint: expect.stringContaining("DISABLE_HTTP2"),
  });
  expect(calls).toBe(3);

  calls = 0;
  const onEnd = vi.fn();
  for await (const line of cluster.lines({ path: "/", onEnd })) expect.unreachable(line);
  expect(onEnd).not.toHaveBeenCalled();
});

test("a request that the server did not act on is sent again, even one that is not safe to repeat", async () => {
  let calls = 0;
  const { cluster } = await serve((_, response) =>
    calls++ === 0 ? response.stream.close(constants.NGHTTP2_REFUSED_STREAM) : response.end("created"),
  );
  expect(await cluster.text({ method: "POST", path: "/", body: {}, once: true })).toBe("created");
  expect(calls).toBe(2);
});

test("a server that demands HTTP/1.1 for a request gets it", async () => {
  const { cluster } = await serve((request, response) =>
    request.stream ? request.stream.close(constants.NGHTTP2_HTTP_1_1_REQUIRED) : version(request, response),
  );
  expect(await cluster.text({ method: "POST", path: "/", body: {}, once: true })).toBe("1.1");
});

test("a server that agrees to HTTP/2 and then sends something else gets HTTP/1.1", async () => {
  vi.stubEnv("LADING_TEST_TIMEOUT_SCALE", "0.02");
  const reply = "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n1.1";
  const answer = (socket) =>
    socket.on("error", () => {}).once("data", () => socket.write(socket.alpnProtocol === "h2" ? "hi" : reply));
  const create = (options) => createTlsServer({ ...options, ALPNProtocols: ["h2", "http/1.1"] }, answer);
  const { cluster } = await serve(undefined, { create });
  expect(await cluster.text({ path: "/" })).toBe("1.1");
});

test.each([
  ["HTTP/2", createSecureServer, true],
  ["HTTP/1.1", createHttp1Server, false],
])("after a silence on %s, the hint names DISABLE_HTTP2 only if that may help", async (_, create, mayHelp) => {
  const { cluster } = await serve(() => {}, { create });
  const error = await cluster.text({ path: "/", silence: 800 }).catch((error) => error);
  expect(error.message).toContain("it sent nothing for");
  expect(error.hint.includes("DISABLE_HTTP2")).toBe(mayHelp);
});

test("a reply without a body is whole", async () => {
  const { cluster } = await serve((_, response) => response.writeHead(204).end());
  expect(await cluster.text({ method: "POST", path: "/", once: true })).toBe("");
});

test("when the server says to go away, open replies are finished and new requests get a new connection", async () => {
  let watch;
  const { cluster, links } = await serve((request, response) => {
    if (request.url !== "/watch") return version(request, response);
    watch = response;
    response.stream.session.goaway();
    response.write("first\n");
  });
  const lines = cluster.lines({ path: "/watch" });
  expect((await lines.next()).value).toBe("first");
  expect(await cluster.text({ method: "POST", path: "/", once: true })).toBe("2.0");
  watch.end("second\n");
  expect((await lines.next()).value).toBe("second");
  expect(links).toHaveLength(2);
});

test("a connection that goes silent is given up and closed, in the middle of a reply and before one", async () => {
  vi.stubEnv("LADING_TEST_TIMEOUT_SCALE", "0.02");
  const { cluster, links } = await serve((request, response) =>
    request.url === "/watch" ? response.write("event\n") : version(request, response),
  );
  const lines = cluster.lines({ path: "/watch", silence: 800 });
  await lines.next();
  links[0].isSilent = true;
  await expect(lines.next()).rejects.toThrow(/it sent nothing for/);
  expect(await cluster.text({ path: "/" })).toBe("2.0");
  links.at(-1).isSilent = true;
  expect(await cluster.text({ path: "/" })).toBe("2.0");
  await expect.poll(() => links.filter(({ client }) => !client.destroyed)).toEqual([links.at(-1)]);
});

test("a watch that is cancelled ends at the server, and leaves the connection in use", async () => {
  const closed = vi.fn();
  const { cluster, links } = await serve((request, response) =>
    request.url === "/watch" ? response.on("close", closed).write("event\n") : version(request, response),
  );
  const controller = new AbortController();
  const lines = cluster.lines({ path: "/watch", signal: controller.signal });
  await lines.next();
  controller.abort(new Error("enough"));
  await expect(lines.next()).rejects.toThrow("enough");
  await expect.poll(() => closed.mock.calls).toHaveLength(1);
  expect(await cluster.text({ path: "/" })).toBe("2.0");
  expect(links).toHaveLength(1);
});
