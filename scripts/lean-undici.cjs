// What the build takes for `undici`: its dispatchers, without fetch, caches, mocks and a new global agent.
const Dispatcher = require("../node_modules/undici/lib/dispatcher/dispatcher.js");

Object.assign(Dispatcher.prototype, require("../node_modules/undici/lib/api/index.js"));

exports.Agent = require("../node_modules/undici/lib/dispatcher/agent.js");
exports.ProxyAgent = require("../node_modules/undici/lib/dispatcher/proxy-agent.js");
exports.EnvHttpProxyAgent = require("../node_modules/undici/lib/dispatcher/env-http-proxy-agent.js");
