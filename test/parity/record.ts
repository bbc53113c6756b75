import { mapLimited } from "../../src/base/async/concurrency.js";
import { withDeadline } from "../../src/base/async/deadline.js";
import { unique } from "../../src/base/collections.js";
import { listAt, textAt, valueAt } from "../../src/base/json.js";
import { tolerate } from "../../src/kube/api-error.js";
import type { ResourceType } from "../../src/kube/resources.js";
import { builtinType, createObject, NAMESPACES, PODS } from "../../src/kube/resources.js";
import { BUILTIN_KINDS, kindsDefinedBy } from "../../src/manifest/kinds.js";
import { groupKindOf, isNamespace, type KubeObject } from "../../src/manifest/object.js";
import { freshSandbox } from "../support/cluster.js";
import { KUBERNETES } from "./helm.js";
import { currentRevision, isDerived, readObjects, type WatchEvent, watchKinds } from "./observer.js";
import type { Scenario } from "./scenario.js";
import { type Outcome, STAGES, type Stage, type Tool } from "./tools.js";

/** What the API server saw of one chart in one stage. All keys are objects' ids. */
export interface StageRecord {
  outcome: Outcome;
  /** The objects afterwards. */
  objects: Record<string, KubeObject>;
  /** Each hook's creation, end and deletion, in order. */
  hookEvents: string[];
  /** Each hook as it was created. */
  hooks: Record<string, KubeObject>;
  /** For each other object that was written: the last creation or end of a hook before that. */
  writtenAfter: Record<string, string>;
}

export type Recording = Partial<Record<Stage, StageRecord>>;

export const isHook = ({ metadata }: KubeObject) => metadata.annotations?.["helm.sh/hook"] !== undefined;

/** Whether the control plane deletes it by the clock, so that its presence says nothing of the tool. */
const expires = (object: KubeObject) => valueAt(object, "spec", "ttlSecondsAfterFinished") !== undefined;

/** How many charts are worked on at once. Most of a command's time is spent waiting. */
const WIDTH = 8;

/**
 * Takes charts through all stages with one tool, on a new control plane. They share it, so they must not share an
 * object. A chart whose install fails goes no further.
 */
export async function record(tool: Tool, scenarios: readonly Scenario[], seconds: number): Promise<Recording[]> {
  if (scenarios.length === 0) return [];
  const { cluster, kubeconfig, stop } = await freshSandbox({ kubernetes: KUBERNETES });
  try {
    for (const name of unique(scenarios.flatMap(otherNamespacesOf)))
      await createObject(cluster, { type: NAMESPACES }, { metadata: { name } }).catch(tolerate("already-exists"));
    const start = await currentRevision(cluster);
    const stopWatching = await watchKinds(cluster, kindsToWatch(scenarios), start);
    const runs = scenarios.map((scenario) => ({
      scenario,
      play: tool(scenario, { kubeconfig, cluster, seconds }),
      outcomes: {},
    }));
    const stages = [];
    for (const stage of STAGES) {
      const active = runs.filter(
        ({ scenario, outcomes }) => !outcomes.install?.error && (stage !== "change" || scenario.releases.change),
      );
      await mapLimited(active, WIDTH, async ({ play, outcomes }) => (outcomes[stage] = await play(stage)));
      const objects = await withDeadline(seconds * 1000, undefined, (signal) => readObjects(cluster, start, signal));
      stages.push({ stage, objects, from: stages.at(-1)?.until ?? start, until: await currentRevision(cluster) });
    }
    const events = withoutRepeats(await stopWatching());
    return runs.map(({ scenario, outcomes }) => {
      const isOwn = (object: KubeObject) => scenarioOf(scenarios, object) === scenario;
      const records = stages
        .filter(({ stage }) => outcomes[stage])
        .map(({ stage, objects, from, until }) => {
          const lasting = objects.filter((object) => isOwn(object) && !expires(object));
          const own = events.filter(({ revision, object }) => revision > from && revision <= until && isOwn(object));
          const byId = Object.fromEntries(lasting.map((object) => [scenario.idOf(object), object]));
          return [stage, { outcome: outcomes[stage], objects: byId, ...timelineOf(scenario, own) }];
        });
      return Object.fromEntries(records);
    });
  } finally {
    await stop();
  }
}

const objectsOf = ({ renders }: Scenario) => Object.values(renders).flatMap((render) => [...render.values()]);

/** The namespaces that a chart has objects in, and that neither tool would create. */
function otherNamespacesOf(scenario: Scenario): string[] {
  const objects = objectsOf(scenario);
  const created = [scenario.name, ...objects.filter(isNamespace).map(({ metadata }) => metadata.name)];
  return objects.flatMap(({ metadata: { namespace } }) => (namespace && !created.includes(namespace) ? namespace : []));
}

/** The built-in kinds that the charts have, and the kinds of all their hooks. */
function kindsToWatch(scenarios: readonly Scenario[]): ResourceType[] {
  const objects = scenarios.flatMap((scenario) => [...objectsOf(scenario), ...scenario.needs]);
  const custom = kindsDefinedBy(objects);
  const types = objects.flatMap((object) => {
    const info = BUILTIN_KINDS.get(groupKindOf(object)) ?? (isHook(object) && custom.get(groupKindOf(object)));
    return info ? { apiVersion: object.apiVersion, kind: object.kind, ...info } : [];
  });
  return [
    ...new Map([...types, PODS, builtinType("batch/v1", "Job")].map((type) => [groupKindOf(type), type])).values(),
  ];
}

/** An object that no chart accounts for counts as the first one's, so that none goes uncompared. */
function scenarioOf(scenarios: readonly Scenario[], object: KubeObject): Scenario {
  const namespace = isNamespace(object) ? object.metadata.name : object.metadata.namespace;
  const renders = (scenario: Scenario) =>
    Object.values(scenario.renders).some((render) => render.has(scenario.idOf(object)));
  const needs = (scenario: Scenario) => scenario.needs.some((own) => scenario.idOf(own) === scenario.idOf(object));
  return (
    scenarios.find(({ name }) => name === namespace) ?? scenarios.find(renders) ?? scenarios.find(needs) ?? scenarios[0]
  );
}

interface Write extends Pick<WatchEvent, "revision" | "object"> {
  verb: "create" | "update" | "end" | "delete";
}

const hasEnded = (object: KubeObject) =>
  /^(Succeeded|Failed)$/.test(textAt(object, "status", "phase") ?? "") ||
  listAt(object, "status", "conditions").some(
    ({ type, status }) => /^(Complete|Failed)$/.test(type) && status === "True",
  );

/** One write for each creation, change of content, end of a Job or Pod, and start of a deletion. */
function withoutRepeats(events: readonly WatchEvent[]): Write[] {
  const states = new Map<string, KubeObject>();
  return events.flatMap(({ type, revision, object }) => {
    const { uid, generation, deletionTimestamp } = object.metadata;
    const before = states.get(uid);
    states.set(uid, object);
    if (isDerived(object) || before?.metadata.deletionTimestamp) return [];
    const verbs = [
      type === "ADDED" && "create",
      hasEnded(object) && !(before && hasEnded(before)) && "end",
      (type === "DELETED" || deletionTimestamp) && !expires(object) && "delete",
      type === "MODIFIED" &&
        !deletionTimestamp &&
        (!generation || generation !== before?.metadata.generation) &&
        "update",
    ];
    return verbs.filter(Boolean).map((verb) => ({ verb, revision, object }));
  });
}

function timelineOf(scenario: Scenario, writes: readonly Write[]): Omit<StageRecord, "outcome" | "objects"> {
  const timeline = { hookEvents: [], hooks: {}, writtenAfter: {} };
  let last = "no hook";
  for (const { verb, object } of writes) {
    const id = scenario.idOf(object);
    if (!isHook(object)) timeline.writtenAfter[id] ??= last;
    // When an earlier stage's hook is deleted does not matter. That it is shows in the objects, or in its new creation.
    else if (verb === "create" || (verb !== "update" && timeline.hooks[id])) {
      timeline.hookEvents.push(`${verb} ${id}`);
      if (verb === "create") timeline.hooks[id] = object;
      if (verb !== "delete") last = `${verb} ${id}`;
    }
  }
  return timeline;
}
