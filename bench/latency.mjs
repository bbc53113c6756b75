// A TCP relay on loopback that makes a sandbox seem far away.
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";

/** Adds `milliseconds` to every round trip, TLS handshakes included. Writes a kubeconfig for the relay to `file`. */
export async function startRelay(sandbox, milliseconds, file) {
  const sockets = new Set();
  const later = (work) => setTimeout(work, milliseconds / 2);
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: Number(new URL(sandbox.server).port), noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on("data", (chunk) => later(() => to.write(chunk))).on("error", () => {});
      from.on("close", () => later(() => to.end()));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const config = readFileSync(sandbox.kubeconfig, "utf8").replace(
    sandbox.server,
    `https://127.0.0.1:${server.address().port}`,
  );
  writeFileSync(file, config, { mode: 0o600 });
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
