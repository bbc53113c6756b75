// What the build bundles in place of `undici`: its dispatchers, without fetch, caches, mocks and a new global agent.
// docs/performance.md gives what the public entry point would cost at start. Each is loaded when it is first used,
// since HTTP/2 to a cluster needs only the connector.
function withRequestMethod(dispatcher) {
  const Dispatcher = require("../node_modules/undici/lib/dispatcher/dispatcher.js");
  Object.assign(Dispatcher.prototype, require("../node_modules/undici/lib/api/index.js"));
  return dispatcher;
}

module.exports = {
  get Agent() {
    return withRequestMethod(require("../node_modules/undici/lib/dispatcher/agent.js"));
  },
  get ProxyAgent() {
    return withRequestMethod(require("../node_modules/undici/lib/dispatcher/proxy-agent.js"));
  },
  get Socks5ProxyAgent() {
    return withRequestMethod(require("../node_modules/undici/lib/dispatcher/socks5-proxy-agent.js"));
  },
  get Pool() {
    return withRequestMethod(require("../node_modules/undici/lib/dispatcher/pool.js"));
  },
  get buildConnector() {
    return require("../node_modules/undici/lib/core/connect.js");
  },
};
