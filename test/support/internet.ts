import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { createAuthority } from "../../src/sandbox/control-plane/certificates.js";
import { folder } from "./files.js";

/**
 * A proxy on loopback that answers for `hosts` itself, under a CA of its own, and forwards nothing. `routes` are
 * `(request, response)` handlers or text, by `host/path`. `env` sends a program through it.
 */
export async function startInternet(hosts, routes = {}) {
  const requests = [];
  function answer(request, response) {
    const { host, pathname, search } = new URL(request.url, `https://${request.headers.host}`);
    requests.push({ host, path: pathname + search, authorization: request.headers.authorization });
    const route = routes[host + pathname];
    if (typeof route === "function") route(request, response);
    else response.writeHead(route === undefined ? 404 : 200).end(route);
  }
  const authority = await createAuthority("test-internet");
  const tls = createTlsServer(await authority.issue("CN=hosts", hosts), answer);
  const sockets = new Set();
  const proxy = createServer(answer).on("connection", (socket) => sockets.add(socket));
  proxy.on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tls.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${proxy.address().port}`;
  const ca = join(folder({ "ca.pem": authority.cert }), "ca.pem");
  const env = { SSL_CERT_FILE: ca, GIT_SSL_CAINFO: ca, NETRC: "/dev/null" };
  for (const name of ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_URL", "GITHUB_SERVER_URL"]) env[name] = "";
  for (const [name, value] of Object.entries({ HTTPS_PROXY: address, HTTP_PROXY: address, NO_PROXY: "" })) {
    Object.assign(env, { [name]: value, [name.toLowerCase()]: value });
  }
  return {
    routes,
    requests,
    env,
    close() {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
