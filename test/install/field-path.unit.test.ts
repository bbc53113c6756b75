import { expect, test } from "vitest";
import { startsWith } from "../../src/base/json.js";
import { locate } from "../../src/install/apply/field-path.js";

const object = {
  data: { "tls.crt": "a", tls: { crt: "b" }, "a/b": "c" },
  finalizers: ["x", "y"],
  ports: [
    { name: "http", port: 80 },
    { name: "dns, too", port: 53, protocol: "UDP" },
  ],
};

test.each([
  ["data.tls", [["data", "tls"]]],
  [
    ".data.tls.crt",
    [
      ["data", "tls.crt"],
      ["data", "tls", "crt"],
    ],
  ],
  ['data["tls.crt"]', [["data", "tls.crt"]]],
  ["ports[1].port", [["ports", 1, "port"]]],
  ["ports[*].protocol", [["ports", 1, "protocol"]]],
  ['.ports[name="dns, too"].port', [["ports", 1, "port"]]],
  ['.ports[port=80,protocol="TCP"]', [["ports", 0]]],
  ['.ports[port=53,protocol="TCP"]', []],
  ['.finalizers[="y"]', [["finalizers", 1]]],
  ["/data/a~1b", [["data", "a/b"]]],
  [
    "/ports/*/name",
    [
      ["ports", 0, "name"],
      ["ports", 1, "name"],
    ],
  ],
  ["data.tl", []],
  ["ports[2]", []],
  ["ports[", []],
])("%s", (path, expected) => {
  expect(locate(object, path)).toEqual(expected);
});

test.each([
  [["a", 0, "b"], ["a", 0], true],
  [["a", 0], ["a", 0], true],
  [["a"], ["a", 0], false],
  [["a", 1], ["a", 0], false],
])("%j starts with %j: %s", (path, prefix, expected) => {
  expect(startsWith(path, prefix)).toBe(expected);
});
