import { join } from "node:path";
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { withoutCredentials } from "../../src/http/address.js";
import { download } from "../../src/http/download.js";
import { folder } from "../support/files.js";
import { startInternet } from "../support/internet.js";
import { failure } from "../support/objects.js";
import { startUpstream } from "../support/upstream.js";

const reply =
  (status, headers = {}, body = "") =>
  (_, response) =>
    response.writeHead(status, headers).end(body);
const inTurn = (...handlers) => {
  let count = 0;
  return (request, response) => handlers[Math.min(count++, handlers.length - 1)](request, response);
};
const raw = (text) => (request) => request.socket.end(text);

afterEach(() => vi.unstubAllEnvs());

describe("a download", async () => {
  const upstream = await startUpstream();
  afterAll(() => upstream.close());
  const at = (route) => {
    upstream.routes["/file"] = route;
    upstream.requests.length = 0;
    return `${upstream.url}/file`;
  };

  it("is tried again after a passing fault, a bounded number of times", async () => {
    const { bytes } = await download(at(inTurn(reply(503), raw(""), reply(200, {}, "whole"))));
    expect(String(bytes)).toBe("whole");
    expect((await failure(download(at(reply(502))))).message).toContain("502 Bad Gateway");
    expect(upstream.requests).toHaveLength(3);
  });

  it("is not tried again when the file is missing", async () => {
    expect((await failure(download(at(reply(404))))).code).toBe("not-found");
    expect(upstream.requests).toHaveLength(1);
  });

  it.each([
    ["a body shorter than its length", raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nkind: Con"), "broke"],
    ["a body without its last chunk", raw("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n"), "broke"],
    ["an unframed body cut short", inTurn(raw("HTTP/1.0 200 OK\r\n\r\na"), raw("HTTP/1.0 200 OK\r\n\r\nab")), "differ"],
    ["a part of the file", reply(206, {}, "a: 1"), "206"],
    ["a web page", reply(200, {}, "\ufeff\n<!DOCTYPE html><p>Sign in"), "web page"],
    ["a loop of redirects", reply(302, { location: "/file" }), "more than 10"],
    ["a redirect to a local file", reply(302, { location: "file:///manifest.yaml" }), "not a web address"],
  ])("refuses %s", async (_, route, cause) => {
    expect((await failure(download(at(route)))).message).toContain(cause);
  });

  it("warns of a permanent redirect with the new address, and not of a passing one", async () => {
    Object.assign(upstream.routes, { "/new": reply(302, { location: "/signed?sig=1" }), "/signed": "content" });
    const events = [];
    const report = (event) => events.push(event.message);
    await download(at(reply(301, { location: "/new" })), { report });
    await download(`${upstream.url}/new`, { report });
    expect(events).toEqual([`${upstream.url}/file has moved for good, to ${upstream.url}/new`]);
  });

  it("waits as long as a brief Retry-After asks", async () => {
    const { bytes } = await download(at(inTurn(reply(429, { "retry-after": "0" }), reply(200, {}, "now"))));
    expect(String(bytes)).toBe("now");
  });

  it("is tried again after a 429 that does not say when", async () => {
    const { bytes } = await download(at(inTurn(reply(429), reply(429), reply(429), reply(200, {}, "now"))));
    expect(String(bytes)).toBe("now");
  });

  it("gives up on a server that keeps throttling, or that asks for a long wait", async () => {
    const error = await failure(download(at(reply(429))));
    expect([error.code, upstream.requests.length]).toEqual(["rate-limited", 6]);
    expect(error.message).toContain("is limiting the rate of requests (429)");
    expect((await failure(download(at(reply(429, { "retry-after": "120" }))))).hint).toBe("Try again in 2m.");
    expect(upstream.requests).toHaveLength(1);
  });

  it("gives the status of a refusal as data", async () => {
    expect(await failure(download(at(reply(403))))).toMatchObject({ code: "download-failed", status: 403 });
  });

  it("does not go through a proxy to loopback", async () => {
    const proxy = await startUpstream();
    vi.stubEnv("HTTP_PROXY", proxy.url);
    vi.stubEnv("NO_PROXY", "other.example");
    expect(String((await download(at("direct"))).bytes)).toBe("direct");
    await proxy.close();
  });

  it("ends with the signal's reason while the server says nothing", async () => {
    const controller = new AbortController();
    const url = at(() => controller.abort(new Error("enough")));
    expect((await failure(download(url, { signal: controller.signal }))).message).toBe("enough");
  });

  it("sends a URL's login to its own origin only, and never shows it", async () => {
    const other = await startUpstream();
    const url = at(reply(302, { location: `${other.url}/gone` })).replace("//", "//ada:p%40ss@");
    const error = await failure(download(`${url}?private_token=hush&ref=v1`));
    expect(upstream.requests[0].headers.authorization).toBe(`Basic ${btoa("ada:p@ss")}`);
    expect(other.requests[0].headers.authorization).toBeUndefined();
    expect(error.message).toContain(`${upstream.url}/file?private_token=***&ref=v1: `);
    await other.close();
  });

  it("takes the host's login from netrc, and never the default one", async () => {
    const netrc = (text) => vi.stubEnv("NETRC", join(folder({ netrc: text }), "netrc"));
    netrc('# mine\nmachine other login x password y\nmachine 127.0.0.1\n login ada password "a b"\ndefault login z');
    await download(at("content"));
    netrc("machine other login x\ndefault login any password thing");
    await download(`${upstream.url}/file`);
    expect(upstream.requests.map(({ headers }) => headers.authorization)).toEqual([
      `Basic ${btoa("ada:a b")}`,
      undefined,
    ]);
  });

  it.each([
    ["https://ada:p@ss@host.example/a@b", "https://host.example/a@b"],
    ["https://ada:pa/ss@host.example/x", "https://host.example/x"],
    ["https://host.example:8443/pkg@1.0/x", "https://host.example:8443/pkg@1.0/x"],
    ["see https://b.example/x?X-Amz-Signature=1&v=2 now", "see https://b.example/x?X-Amz-Signature=***&v=2 now"],
  ])("shows %s without its credentials", (url, shown) => expect(withoutCredentials(url)).toBe(shown));
});

describe("behind a proxy with its own CA", async () => {
  const hosts = ["github.com", "raw.githubusercontent.com", "github.com.example", "files.example"];
  const internet = await startInternet(hosts);
  afterAll(() => internet.close());
  beforeEach(() => {
    for (const [name, value] of Object.entries(internet.env)) vi.stubEnv(name, value);
    for (const host of hosts) internet.routes[`${host}/a`] = "content";
    internet.requests.length = 0;
  });
  const sent = () => internet.requests.map(({ host, authorization }) => [host, authorization]);

  it.each(["GITHUB_TOKEN", "GH_TOKEN"])("%s goes to GitHub's hosts only, and only under TLS", async (variable) => {
    vi.stubEnv(variable, "hush");
    for (const host of hosts) await download(`https://${host}/a`);
    await download("http://github.com/a");
    expect(sent().map(([, token]) => token)).toEqual(["Bearer hush", "Bearer hush", undefined, undefined, undefined]);
  });

  it("the token follows no redirect to another host, and does not come back", async () => {
    vi.stubEnv("GITHUB_TOKEN", "hush");
    internet.routes["github.com/asset"] = reply(302, { location: "https://files.example/hop" });
    internet.routes["files.example/hop"] = reply(302, { location: "https://github.com/a" });
    await download("https://github.com/asset");
    expect(sent()).toEqual([
      ["github.com", "Bearer hush"],
      ["files.example", undefined],
      ["github.com", undefined],
    ]);
  });

  it("an enterprise server's token does not go to github.com", async () => {
    vi.stubEnv("GITHUB_TOKEN", "hush");
    vi.stubEnv("GITHUB_SERVER_URL", "https://files.example");
    await download("https://github.com/a");
    await download("https://files.example/a");
    expect(sent().map(([, token]) => token)).toEqual([undefined, "Bearer hush"]);
  });

  it.each([403, 429])("a spent rate limit (%i) is reported as that, and not retried", async (status) => {
    const reset = String(Math.round(Date.now() / 1000) + 1830);
    internet.routes["github.com/a"] = reply(status, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset });
    const error = await failure(download("https://github.com/a"));
    expect(error.code).toBe("rate-limited");
    expect(error.hint).toMatch(/in 30m.*GITHUB_TOKEN/);
    expect(internet.requests).toHaveLength(1);
  });

  it("a proxy may be named without a scheme", async () => {
    vi.stubEnv("HTTPS_PROXY", new URL(internet.env.HTTPS_PROXY).host);
    vi.stubEnv("https_proxy", "");
    expect(String((await download("https://files.example/a")).bytes)).toBe("content");
  });

  it("a redirect to plain http is refused", async () => {
    internet.routes["files.example/a"] = reply(301, { location: "http://files.example/a" });
    expect((await failure(download("https://files.example/a"))).message).toContain("plain http");
  });

  it("an unknown CA is an error that says how to trust it", async () => {
    vi.stubEnv("SSL_CERT_FILE", "");
    expect((await failure(download("https://files.example/a"))).hint).toContain("SSL_CERT_FILE");
    expect(internet.requests).toEqual([]);
  });
});
