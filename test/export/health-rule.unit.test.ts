import { lauxlib, lua, lualib, to_luastring } from "fengari";
import { expect, it } from "vitest";
import { STACK_HEALTH_RULE } from "../../src/export/health-rule.js";

const toLua = (value) =>
  typeof value !== "object"
    ? JSON.stringify(value)
    : `{${Object.entries(value).map(([key, part]) => (Array.isArray(value) ? "" : `${key}=`) + toLua(part))}}`;

function healthOf(stack) {
  const state = lauxlib.luaL_newstate();
  lualib.luaL_openlibs(state);
  const [rule] = Object.values(STACK_HEALTH_RULE.data);
  const program = `obj = ${toLua(stack)}\nlocal health = (function()\n${rule}\nend)()\nreturn health.status .. ": " .. health.message`;
  lauxlib.luaL_dostring(state, to_luastring(program));
  return lua.lua_tojsstring(state, -1);
}

const stack = (conditions, { observedGeneration = 2, spec = {} } = {}) => ({
  metadata: { generation: 2 },
  spec,
  status: {
    observedGeneration,
    conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, message: `of ${type}` })),
  },
});

it.each([
  [{ metadata: { generation: 1 }, spec: {} }, "Progressing: Waiting for Lading's controller"],
  [stack({ Ready: "True" }, { observedGeneration: 1 }), "Progressing: Waiting for Lading's controller"],
  [stack({ Ready: "False", Reconciling: "True" }), "Progressing: of Ready"],
  [stack({ Ready: "False", Stalled: "True" }), "Degraded: of Ready"],
  [stack({ Ready: "True", Healthy: "False" }), "Degraded: of Healthy"],
  [stack({ Ready: "True", Healthy: "True" }), "Healthy: of Ready"],
  [stack({ Ready: "True" }, { spec: { paused: true } }), "Suspended: The Stack is paused"],
])("Argo CD's health rule judges %j", (object, verdict) => {
  expect(healthOf(object)).toBe(verdict);
});
