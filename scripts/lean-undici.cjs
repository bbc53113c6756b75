// What the build bundles in place of `undici`: its dispatchers, without fetch, caches, mocks and a new global agent.
// docs/performance.md gives what the public entry point would cost at start.
const Dispatcher = require("../node_modules/undici/lib/dispatcher/dispatcher.js");

Object.assign(Dispatcher.prototype, require("../node_modules/undici/lib/api/index.js"));

exports.Agent = require("../node_modules/undici/lib/dispatcher/agent.js");
exports.ProxyAgent = require("../node_modules/undici/lib/dispatcher/proxy-agent.js");
exports.Socks5ProxyAgent = require("../node_modules/undici/lib/dispatcher/socks5-proxy-agent.js");
exports.Pool = require("../node_modules/undici/lib/dispatcher/pool.js");
exports.buildConnector = require("../node_modules/undici/lib/core/connect.js");
