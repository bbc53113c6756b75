import { describe, expect, it } from "vitest";
import { mapLimited } from "../../src/base/async/concurrency.js";
import { unique } from "../../src/base/collections.js";
import { listAt, stringifyJson } from "../../src/base/json.js";
import { ensureNamespaces, installCrds } from "../../src/inspect/scratch-cluster.js";
import { serverFaults } from "../../src/inspect/server-faults.js";
import { typeDefinedBy } from "../../src/install/crds.js";
import { definedKind } from "../../src/manifest/kinds.js";
import { groupKindOf, isCrd, splitApiVersion } from "../../src/manifest/object.js";
import { versionsOf } from "../../src/schema/crd.js";
import { validateResource } from "../../src/schema/validate/resource.js";
import { compileRule } from "../../src/schema/validate/rules.js";
import { freshSandbox } from "../support/cluster.js";
import { corpusObjects } from "../support/crds.js";
import { isLong } from "../support/long.js";
import { chooser, mutate } from "../support/mutations.js";
import { hasCorpus } from "../support/paths.js";
import { corpusReleases } from "../support/schemas.js";

// `npm run test:agreement` raises this, and prints the figures that docs/inspecting.md gives.
const MUTATIONS = Number(process.env.LADING_MUTATIONS ?? (isLong ? 1000 : 500));
const figure = (text) => process.env.LADING_MUTATIONS && process.stdout.write(`${text}\n`);

function examplesWithTheirCrds() {
  const newest = new Map(corpusReleases());
  newest.delete("openshift-clusterapi");
  return [...newest].flatMap(([operator, version]) => {
    const crds = corpusObjects(operator, version).filter(isCrd);
    const crdOf = (object) => crds.find((crd) => definedKind(crd) === groupKindOf(object));
    return corpusObjects(operator, "examples").map((object) => ({ object, crd: crdOf(object) }));
  });
}

describe.skipIf(!hasCorpus)("offline validation of real resources", () => {
  it("gives the server's verdict on every example, and on seeded mutations of them", {
    timeout: 120 * MUTATIONS,
  }, async () => {
    const examples = examplesWithTheirCrds();
    const versionOf = (object) => splitApiVersion(object.apiVersion).version;
    const mutations = new Map();
    for (let seed = 0; mutations.size < MUTATIONS; seed++) {
      const choose = chooser(seed);
      const { object, crd } = choose.one(examples);
      const { schema } = versionsOf(crd).find(({ name }) => name === versionOf(object));
      const once = mutate(object, schema, choose);
      const mutated = choose.chance(25) ? mutate(once, schema, choose) : once;
      const text = stringifyJson(mutated);
      if (text !== stringifyJson(object)) mutations.set(text, { object: mutated, crd, seed });
    }

    const { cluster, stop } = await freshSandbox();
    try {
      await installCrds(cluster, unique(examples.map(({ crd }) => crd)));
      await ensureNamespaces(
        cluster,
        examples.map(({ object }) => object.metadata.namespace),
      );
      const validateBothWays = async ({ object, crd, seed }) => ({
        seed,
        kind: object.kind,
        server: await serverFaults(cluster, typeDefinedBy(crd, versionOf(object)), object),
        ...validateResource(object, crd),
      });
      const plain = await mapLimited(examples, 64, validateBothWays);
      expect(plain.filter((one) => one.server.length + one.faults.length + one.unchecked.length > 0)).toEqual([]);

      const results = await mapLimited([...mutations.values()], 32, validateBothWays);
      const undecided = results.filter(({ faults, unchecked }) => faults.length === 0 && unchecked.length > 0);
      const decided = results.filter((one) => !undecided.includes(one));
      expect(decided.filter(({ server, faults }) => server.length > 0 !== faults.length > 0)).toEqual([]);
      const refused = decided.filter(({ faults }) => faults.length > 0).length;
      figure(
        `${plain.length} examples; mutations: ${decided.length} agree (${refused} refused), ${undecided.length} not checked`,
      );
      expect(undecided.length).toBeLessThan(MUTATIONS / 100);
      expect(Math.min(refused, decided.length - refused)).toBeGreaterThan(MUTATIONS / 4);
    } finally {
      await stop();
    }
  });

  it("can evaluate every CEL rule in the corpus", () => {
    const rules = new Set();
    const collect = (node) => {
      for (const { rule } of listAt(node, "x-kubernetes-validations")) rules.add(rule);
      if (typeof node === "object" && node !== null) Object.values(node).forEach(collect);
    };
    for (const [operator, version] of corpusReleases()) collect(corpusObjects(operator, version));
    figure(
      `${rules.size} distinct rules, ${[...rules].filter((rule) => rule.includes("oldSelf")).length} of them about updates`,
    );
    expect(rules.size).toBeGreaterThan(100);
    expect([...rules].map(compileRule).filter((program) => typeof program === "string")).toEqual([]);
  });
});
