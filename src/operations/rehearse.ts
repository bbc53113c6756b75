import { abandonedKinds, notProved } from "../inspect/rehearse/caveats.js";
import { type ClusterSnapshot, takeClusterSnapshot } from "../inspect/rehearse/cluster-snapshot.js";
import { type RehearsalSteps, runRehearsal } from "../inspect/rehearse/rehearsal.js";
import { withScratchCluster } from "../inspect/scratch-cluster.js";
import { UNVERSIONED } from "../project/copies.js";
import { openWorkspace } from "../project/workspace.js";
import { nearestKubernetes } from "../tools/programs.js";
import { namesIn, pinsOf } from "./plan.js";
import { type ClusterOptions, withStack } from "./shared/with-stack.js";

export interface RehearseOptions extends ClusterOptions {
  /** Only these operators. The others stay as the cluster has them. */
  operators?: readonly string[] | undefined;
  /** How many resources to read in one request. */
  pageSize?: number | undefined;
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
  warnings: string[];
  notProved: string[];
}

/** Tries the upgrade to the pinned versions, and its rollback, on a copy of the cluster. The cluster is only read. */
export async function rehearse(options: RehearseOptions = {}): Promise<Rehearsal> {
  const { dir = ".", environment, pageSize } = options;
  const workspace = openWorkspace(dir, environment);
  const request = { pins: pinsOf(workspace), environment, only: namesIn(options), pageSize };
  return withStack(options, workspace.config, (timed) =>
    timed(async (context): Promise<Rehearsal> => {
      const { cluster, signal, report } = context;
      report({ type: "note", message: `Reading ${cluster.name} (${cluster.server}).` });
      const snapshot = await takeClusterSnapshot(context, request);
      const head = {
        formatVersion: 1,
        cluster: { name: cluster.name, server: cluster.server, kubernetes: snapshot.kubernetes },
        operators: changedOperators(snapshot),
        warnings: abandonedKinds(snapshot),
      } as const;
      if (snapshot.current?.contentID === snapshot.next.contentID && snapshot.affected.length === 0) {
        const step = { outcome: "skipped" as const, message: "the cluster runs what is pinned", consents: [] };
        return { ...head, hasFindings: false, upgrade: step, resources: [], rollback: step, notProved: [] };
      }

      const kubernetes = await nearestKubernetes(snapshot.kubernetes, { signal, report });
      report({ type: "note", message: `Starting a sandbox with Kubernetes ${kubernetes}.` });
      const steps = await withScratchCluster({ kubernetes, signal, report }, (sandbox) =>
        runRehearsal({ ...context, cluster: sandbox, secrets: "made-up" }, snapshot),
      );
      const hasFindings =
        [steps.upgrade, steps.rollback].some(({ outcome }) => outcome === "failed") ||
        steps.resources.some(({ outcome }) => outcome !== "fine" && outcome !== "gains-defaults");
      return { ...head, sandbox: { kubernetes }, hasFindings, ...steps, notProved: notProved(snapshot, kubernetes) };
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
