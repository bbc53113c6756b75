import { expect, test } from "vitest";
import { hookReadiness, readinessOf, readinessWhenGone } from "../../src/install/readiness/rules.js";

const of = (apiVersion, kind) => (spec, status, metadata?) => ({
  apiVersion,
  kind,
  metadata: { name: "a", generation: 2, ...metadata },
  spec,
  status,
});
const [deployment, statefulSet, daemonSet] = ["Deployment", "StatefulSet", "DaemonSet"].map((kind) =>
  of("apps/v1", kind),
);
const [job, pod, claim, custom] = [
  of("batch/v1", "Job"),
  of("v1", "Pod"),
  of("v1", "PersistentVolumeClaim"),
  of("a.example.com/v1", "Widget"),
];
const crd = of("apiextensions.k8s.io/v1", "CustomResourceDefinition");
const conditions = (...list) => ({ conditions: list.map(([type, status, more]) => ({ type, status, ...more })) });
const pods = (count) => ({
  observedGeneration: 2,
  replicas: count,
  updatedReplicas: count,
  availableReplicas: count,
  readyReplicas: count,
});
const rolledOut = conditions(["Available", "True"], ["Progressing", "True", { reason: "NewReplicaSetAvailable" }]);
const stuck = conditions(["Progressing", "False", { reason: "ProgressDeadlineExceeded" }]);

test.each([
  ["a ConfigMap", of("v1", "ConfigMap")(), "ready"],
  [
    "a ConfigMap that is being deleted",
    of("v1", "ConfigMap")({}, {}, { deletionTimestamp: "now" }),
    "waiting it is being deleted",
  ],
  ["a Deployment that is rolled out", deployment({ replicas: 2 }, { ...pods(2), ...rolledOut }), "ready"],
  ["a Deployment with no status", deployment({}), "waiting its controller has not seen the change yet"],
  [
    "a Deployment of an older generation",
    deployment({}, { ...pods(1), ...rolledOut, observedGeneration: 1 }),
    "waiting its controller",
  ],
  [
    "a Deployment that lacks a pod",
    deployment({ replicas: 3 }, { ...pods(3), availableReplicas: 2 }),
    "waiting 2 of 3 pods available",
  ],
  ["a Deployment with an old pod", deployment({}, { ...pods(1), replicas: 2 }), "waiting 1 old pod is still running"],
  ["a Deployment past its deadline", deployment({}, { ...pods(0), ...stuck }), "failed Progressing=False"],
  [
    "one that was past it before this change",
    deployment({}, { ...stuck, observedGeneration: 1 }),
    "waiting its controller",
  ],
  ["a paused Deployment", deployment({ paused: true }, pods(0)), "ready"],
  ["a StatefulSet that is updated", statefulSet({ replicas: 2 }, pods(2)), "ready"],
  [
    "a StatefulSet half updated",
    statefulSet({ replicas: 2 }, { ...pods(2), updatedReplicas: 1 }),
    "waiting 1 of 2 pods updated",
  ],
  [
    "one held by its partition",
    statefulSet(
      { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } },
      { ...pods(2), updatedReplicas: 1 },
    ),
    "ready",
  ],
  ["one that updates on delete", statefulSet({ updateStrategy: { type: "OnDelete" } }, pods(0)), "ready"],
  ["a DaemonSet with no nodes", daemonSet({}, { observedGeneration: 2, desiredNumberScheduled: 0 }), "ready"],
  [
    "a DaemonSet that is not scheduled",
    daemonSet({}, { observedGeneration: 2, desiredNumberScheduled: 2 }),
    "waiting 0 of 2 pods scheduled",
  ],
  ["a running Job", job({}, {}), "waiting it has not finished"],
  ["a complete Job", job({}, conditions(["Complete", "True"])), "ready"],
  ["a suspended Job", job({ suspend: true }, {}), "ready"],
  [
    "a failed Job",
    job({}, conditions(["Failed", "True", { reason: "BackoffLimitExceeded" }])),
    "failed Failed=True (BackoffLimitExceeded)",
  ],
  ["a pending Pod", pod({}, {}), "waiting the pod is Pending"],
  ["a ready Pod", pod({}, { phase: "Running", ...conditions(["Ready", "True"]) }), "ready"],
  ["a pending claim", claim({}, { phase: "Pending" }), "waiting the claim is not bound"],
  ["a bound claim", claim({}, { phase: "Bound" }), "ready"],
  ["an established CRD", crd({}, conditions(["Established", "True"])), "ready"],
  [
    "a CRD whose names are taken",
    crd({ names: { kind: "A" } }, conditions(["NamesAccepted", "False"])),
    "failed NamesAccepted=False",
  ],
  ["a resource with no status", custom({}), "ready"],
  [
    "a resource that is not Ready",
    custom({}, conditions(["Ready", "False", { message: "no disk" }])),
    "waiting Ready=False: no disk",
  ],
  [
    "a resource that is reconciling",
    custom({}, conditions(["Reconciling", "True"], ["Ready", "True"])),
    "waiting Reconciling=True",
  ],
  ["a stalled resource", custom({}, conditions(["Stalled", "True"])), "failed Stalled=True"],
  [
    "one that stalled before this change",
    custom({}, conditions(["Stalled", "True", { observedGeneration: 1 }])),
    "waiting its controller",
  ],
  ["a resource of an older generation", custom({}, { observedGeneration: 1 }), "waiting its controller"],
  ["one that writes that as text", custom({}, { observedGeneration: "1" }), "waiting its controller"],
  ["one that writes a hash there", custom({}, { observedGeneration: "6d4f8b" }), "ready"],
  [
    "one whose Ready is of an older generation",
    custom({}, conditions(["Ready", "True", { observedGeneration: 1 }], ["Synced", "True", { observedGeneration: 2 }])),
    "waiting its controller",
  ],
  [
    "one whose Ready is current",
    custom({}, conditions(["Ready", "True", { observedGeneration: 2 }], ["Old", "True", { observedGeneration: 1 }])),
    "ready",
  ],
  [
    "one with only old conditions, and no Ready",
    custom({}, conditions(["Programmed", "True", { observedGeneration: 1 }])),
    "waiting its controller",
  ],
  ["a suspended resource", custom({ suspend: true }, { observedGeneration: -1 }), "ready"],
  ["a paused resource", custom({ paused: true }, { observedGeneration: 1 }), "ready"],
  [
    "one that an annotation pauses",
    custom({}, { observedGeneration: 1 }, { annotations: { "crossplane.io/paused": "true" } }),
    "ready",
  ],
  ["a Job that may run no pods", job({ parallelism: 0 }, {}), "ready"],
])("%s", (_, object, expected) => {
  const { state, why } = readinessOf(object);
  expect([state, why].filter(Boolean).join(" ").slice(0, expected.length)).toBe(expected);
});

test("a hook that is a Pod is done when it has ended, and not when it is ready", () => {
  const states = ["Running", "Succeeded", "Failed"].map(
    (phase) => hookReadiness(pod({}, { phase, ...conditions(["Ready", "True"]) })).state,
  );
  expect(states).toEqual(["waiting", "ready", "failed"]);
});

test("only a Job that removes itself may be gone", () => {
  expect([job({ ttlSecondsAfterFinished: 0 }), job({})].map((one) => readinessWhenGone(one).state)).toEqual([
    "ready",
    "failed",
  ]);
});

test("the safe part of a cause leaves out the free text that a controller wrote", () => {
  const unready = conditions(["Ready", "False", { reason: "Denied", message: "the password hunter2 is wrong" }]);
  expect(readinessOf(custom({}, unready))).toEqual({
    state: "waiting",
    why: "Ready=False (Denied): the password hunter2 is wrong",
    safeWhy: "Ready=False (Denied)",
  });
  const wordy = conditions(["Ready", "False", { reason: "the password hunter2 is wrong" }]);
  expect(readinessOf(custom({}, wordy)).safeWhy).toBe("Ready=False");
});

test.each([
  ["accepted", "True", "a", "ready"],
  ["not looked at yet", "True", "b", "waiting"],
  ["taken", "False", "b", "failed"],
  ["the accepted ones again, after a clash", "False", "a", "ready"],
])("an established CRD whose names are %s", (_, accepted, singular, state) => {
  const status = {
    acceptedNames: { singular: "a" },
    ...conditions(["Established", "True"], ["NamesAccepted", accepted]),
  };
  expect(readinessOf(crd({ names: { singular } }, status)).state).toBe(state);
});
