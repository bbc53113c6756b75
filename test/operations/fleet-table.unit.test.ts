import { expect, it } from "vitest";
import { drawFleet } from "../../src/cli/views/status.js";

const operator = { name: "app", version: "v1", installed: true, ready: true, drift: [], unchecked: [] };
const healthy = { cluster: { name: "one" }, currentRevision: 2, inForce: true, operators: [operator] };
const textOf = (line) =>
  [line]
    .flat()
    .map((part) => part.text ?? part)
    .join("");

it.each([
  [{}, "2", "v1"],
  [{ operators: [{ ...operator, unchecked: ["ConfigMap a/b: forbidden"] }] }, "2", "v1 (not checked)"],
  [{ failure: "a hook failed" }, "2, the last run failed", "v1"],
  [{ inForce: false, currentRevision: undefined }, "none, not in force", "v1"],
])("shows in the fleet table what is in doubt: %j", (status, revision, app) => {
  const [, row] = drawFleet([{ environment: "prod", outcome: "done" }], new Map([["prod", { ...healthy, ...status }]]));
  expect(textOf(row).trim().split(/ {2,}/)).toEqual(["prod", "one", revision, app]);
});
