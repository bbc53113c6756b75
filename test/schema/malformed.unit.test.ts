import fc from "fast-check";
import { expect, it } from "vitest";
import { explanationLines } from "../../src/cli/views/explain.js";
import { compareReleases } from "../../src/inspect/diff/release-diff.js";
import { summarise } from "../../src/inspect/diff/summary.js";
import { lookUp } from "../../src/inspect/explain/explanation.js";
import { jsonSchemaOf } from "../../src/operations/explain.js";
import { compareCrds, touches } from "../../src/schema/compare/crds.js";
import { structuralFaults } from "../../src/schema/structural.js";
import { validateResource } from "../../src/schema/validate/resource.js";
import { widget, widgetCrd } from "../support/schemas.js";

const KEYS =
  `type format description default nullable enum pattern minimum exclusiveMinimum multipleOf maxLength minItems
  required properties additionalProperties items anyOf allOf not x-kubernetes-list-type x-kubernetes-list-map-keys
  x-kubernetes-map-type x-kubernetes-validations x-kubernetes-embedded-resource rule message fieldPath a metadata __proto__
  toString rules verbs resources apiGroups subjects roleRef kind name webhooks failurePolicy containers image args`.split(
    /\s+/,
  );
const WORDS = [
  "object",
  "array",
  "string",
  "integer",
  "map",
  "set",
  "a",
  "(",
  "self.a",
  "self > 1",
  "duration",
  "*",
  "",
];

/** Anything at all, made of the words that the code looks for. */
const { value: anything, map: anyMap } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false, 0, 1.5, 2n ** 60n, ...WORDS),
    tie("map"),
    tie("map"),
    fc.array(tie("value"), { maxLength: 2 }),
  ),
  map: fc.array(fc.tuple(fc.constantFrom(...KEYS), tie("value")), { maxLength: 5 }).map(Object.fromEntries),
}));
const options = { seed: 7, numRuns: Number(process.env.LADING_SCHEMA_PAIRS ?? 250) * 2 };

it("compares, applies and explains a schema however malformed, and finds no change from itself", () => {
  const property = fc.property(anyMap, anyMap, anything, (a, b, spec) => {
    const [old, next, object] = [widgetCrd("example.com", a), widgetCrd("example.com", b), widget("example.com", spec)];
    structuralFaults(old);
    validateResource(object, old);
    for (const change of compareCrds(old, next)) expect(change.breaking || !touches(change, object)).toBe(true);
    const field = lookUp([old], "Widget.spec", undefined);
    explanationLines(field, false);
    jsonSchemaOf(field);
    expect(compareCrds(old, structuredClone(old))).toEqual([]);
  });
  fc.assert(property, options);
});

it("compares releases however malformed their roles, webhooks and pods", () => {
  const types = [
    ["rbac.authorization.k8s.io/v1", "ClusterRole"],
    ["rbac.authorization.k8s.io/v1", "ClusterRoleBinding"],
    ["admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"],
    ["v1", "Pod"],
  ];
  const release = fc.tuple(
    ...types.map(([apiVersion, kind]) =>
      anyMap.map((rest) => ({ ...rest, apiVersion, kind, metadata: { name: "a" } })),
    ),
  );
  const property = fc.property(release, release, (a, b) => {
    const [from, to] = [a, b].map((objects) => ({ version: "1", objects }));
    summarise(compareReleases("a", from, to), true);
    expect(summarise(compareReleases("a", from, from), true).sections).toEqual([]);
  });
  fc.assert(property, options);
});
