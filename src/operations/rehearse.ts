import { minorOf } from "../base/semver.js";
import { abandonedKinds, notProved } from "../inspect/rehearse/caveats.js";
import { skipped } from "../inspect/rehearse/change.js";
import { type ClusterSnapshot, takeClusterSnapshot } from "../inspect/rehearse/cluster-snapshot.js";
import { ClusterCopy } from "../inspect/rehearse/copy.js";
import { kubernetesSteps, type RehearsalSteps, runRehearsal } from "../inspect/rehearse/rehearsal.js";
import { type Review, reviewOf, runningIn } from "../inspect/review.js";
import { describeWriter, findWriters } from "../inspect/route/writers.js";
import { withScratchCluster } from "../inspect/scratch-cluster.js";
import { serverVersion } from "../kube/discovery.js";
import { UNVERSIONED } from "../project/copies.js";
import { loadComponent, openWorkspace } from "../project/workspace.js";
import { nearestKubernetes } from "../tools/programs.js";
import { type ClusterOptions, withStack } from "./shared/cluster/with-stack.js";
import { pinsOf } from "./shared/pins.js";

export interface RehearseOptions extends ClusterOptions {
  /** Only these operators. The others stay as the cluster has them. */
  operators?: readonly string[] | undefined;
  /** @internal How many resources to read in one request. */
  pageSize?: number | undefined;
  /** @internal Is given the result so far after each stage, which is all that there is if the run then times out. */
  onStage?(result: Rehearsal): void;
  /** @internal */
  onReview?: ((review: Review) => void) | undefined;
}

/** What `rehearse -o json` prints. */
export interface Rehearsal extends RehearsalSteps {
  formatVersion: 1;
  cluster: { name: string; server: string; kubernetes: string };
  /** Absent if there was nothing to rehearse. */
  sandbox?: { kubernetes: string };
  /** The operators that change. `from` is absent if Lading has not installed one, and `to` if it is removed. */
  operators: { name: string; from?: string | undefined; to?: string | undefined }[];
  /** Whether a step failed, or a resource would be refused, would lose a field or could not be tried. */
  hasFindings: boolean;
  /** The stages that the run has not got to. Absent once it has ended. */
  unfinished?: (keyof RehearsalSteps)[] | undefined;
  warnings: string[];
  notProved: string[];
}

/** Tries the upgrade to the pinned versions, and its rollback, on a copy of the cluster. The cluster is only read. */
export async function rehearse(options: RehearseOptions = {}): Promise<Rehearsal> {
  const { dir = ".", environment, pageSize } = options;
  const workspace = openWorkspace(dir, environment);
  const request = { pins: pinsOf(workspace, loadComponent), environment, only: options.operators, pageSize };
  return withStack({ ...options, anySandboxVersion: true }, workspace.config, (timed) =>
    timed(async (context): Promise<Rehearsal> => {
      const { cluster, signal, report } = context;
      report({ type: "note", message: `Reading ${cluster.name} (${cluster.server}).` });
      const [running, pinned] = [await serverVersion(cluster, signal), workspace.config.kubernetes];
      const target = pinned && kubernetesSteps(running, pinned).at(-1);
      const snapshot = await takeClusterSnapshot(context, {
        ...request,
        kubernetes: running,
        hasEveryKind: target !== undefined,
      });
      const { current, next } = snapshot;
      options.onReview?.(reviewOf(workspace, current ? runningIn(current.desired) : [], next.desired));
      const isBehind = pinned && kubernetesSteps(pinned, running).length > 0;
      const head = {
        formatVersion: 1,
        cluster: { name: cluster.name, server: cluster.server, kubernetes: snapshot.kubernetes },
        operators: changedOperators(snapshot),
        warnings: [
          ...abandonedKinds(snapshot),
          ...(target ? (await findWriters(context, running, target)).map(describeWriter) : []),
          ...(isBehind
            ? [`The project's \`kubernetes\` is ${pinned}, and the cluster is past that, at ${minorOf(running)}.`]
            : []),
        ],
      } satisfies Partial<Rehearsal>;
      if (current?.contentID === next.contentID && snapshot.affected.length === 0 && !target) {
        const step = skipped("the cluster runs what is pinned");
        return { ...head, hasFindings: false, upgrade: step, resources: [], rollback: step, notProved: [] };
      }

      const kubernetes = await nearestKubernetes(snapshot.kubernetes, { signal, report });
      function resultWith(finished: Partial<RehearsalSteps>): Rehearsal {
        const pending = skipped("the run ended before this stage");
        const steps = { upgrade: pending, resources: [], rollback: pending, ...finished };
        const stages = [...(target ? ["kubernetesUpgrade" as const] : []), "upgrade", "resources", "rollback"] as const;
        const unfinished = stages.filter((stage) => !finished[stage]);
        const hasFindings =
          [steps.kubernetesUpgrade, steps.upgrade, steps.rollback].some((step) => step?.outcome === "failed") ||
          steps.resources.some(({ outcome }) => outcome !== "fine" && outcome !== "gains-defaults");
        const rest = {
          unfinished: unfinished.length > 0 ? unfinished : undefined,
          notProved: notProved(snapshot, kubernetes, target !== undefined),
        };
        return { ...head, sandbox: { kubernetes }, hasFindings, ...steps, ...rest };
      }
      options.onStage?.(resultWith({}));
      report({ type: "note", message: `Starting a sandbox with Kubernetes ${kubernetes}.` });
      return withScratchCluster({ kubernetes, signal, report }, async (sandbox, info) => {
        let finished: Partial<RehearsalSteps> = {};
        for await (const stage of runRehearsal(
          new ClusterCopy({ ...context, cluster: sandbox }, info, snapshot),
          snapshot,
          target,
        )) {
          finished = { ...finished, ...stage };
          options.onStage?.(resultWith(finished));
        }
        return resultWith(finished);
      });
    }),
  );
}

function changedOperators({ current, next }: ClusterSnapshot): Rehearsal["operators"] {
  const [before = [], after] = [current?.desired.operators, next.desired.operators];
  return [...new Set([...after, ...before].map(({ name }) => name))].flatMap((name) => {
    const [from, to] = [before, after].map((operators) => operators.find((operator) => operator.name === name));
    const versionOf = (operator: typeof from) => operator && (operator.version ?? UNVERSIONED);
    return from?.digest === to?.digest ? [] : { name, from: versionOf(from), to: versionOf(to) };
  });
}
