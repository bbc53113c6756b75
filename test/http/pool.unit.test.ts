import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { createHttp1 } from "../../src/http/connections/http1.js";
import { ConnectionPool } from "../../src/http/connections/pool.js";

test.each(["PATCH", "DELETE"])("%s requests with a body, one after another, share a connection", async (method) => {
  const ports = new Set();
  const server = createServer((request, response) => {
    ports.add(request.socket.remotePort);
    request.resume().on("end", () => response.end("{}"));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const pool = new ConnectionPool((sockets) => createHttp1({}, undefined, sockets));
  onTestFinished(() => pool.close().then(() => server.close()));
  const origin = `http://127.0.0.1:${server.address().port}`;
  for (let sent = 0; sent < 5; sent++) {
    const request = { origin, path: "/", method, headers: {}, body: Buffer.from("{}"), silence: 60_000 };
    await (await pool.request(request)).body.text();
    // undici frees a connection one turn after its reply has ended.
    await setImmediate();
  }
  expect(ports.size).toBe(1);
});
