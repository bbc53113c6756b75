import { LadingError } from "../../base/errors.js";
import { type Report, silent } from "../../base/events.js";
import { findControlPlane } from "../../sandbox/control-plane/programs.js";
import { inputsFor } from "../../stack/api/spec.js";
import type { StackContext } from "../../stack/api/stack.js";
import type { Pins } from "../../stack/change/specs/apply.js";
import { storedComponent } from "../../stack/storage/components.js";
import { renderRevision } from "../../stack/storage/revision/render.js";
import { nearestKubernetes } from "../../tools/programs.js";
import { Redactor } from "../../values/redactor.js";
import { notProved } from "../rehearse/caveats.js";
import { type ClusterSnapshot, type LoadedSpec, takeClusterSnapshot } from "../rehearse/cluster-snapshot.js";
import { ClusterCopy } from "../rehearse/copy.js";
import { withScratchCluster } from "../scratch-cluster.js";
import type { Route, RouteRehearsal } from "./model.js";
import { isBlocking, notRehearsed, type RehearsedStep, rehearseStep } from "./rehearse-step.js";
import type { OperatorAtVersion, Releases } from "./releases.js";

interface RouteRun {
  /** Before the first step, and after each. */
  positions: readonly OperatorAtVersion[][];
  releases: Releases;
  pins: Pins;
  /** The cluster to copy, if any. */
  source: StackContext | undefined;
  onStage: ((result: Route) => void) | undefined;
  signal: AbortSignal;
  report: Report;
}

export async function specAt(
  positions: readonly OperatorAtVersion[],
  releases: Releases,
  { substitutions, unmanaged }: Pins,
): Promise<LoadedSpec> {
  const components = await Promise.all(positions.map(async (position) => (await releases.load(position)).component));
  const inputs = inputsFor({ components: components.map(storedComponent), substitutions, unmanaged });
  const { desired, contentID } = await renderRevision(components, inputs, silent);
  return { components, substitutions, unmanaged, desired, contentID };
}

/** Takes every step on one sandbox and one etcd, and stops at the first that refuses or loses something. */
export async function rehearseRoute(route: Route, run: RouteRun): Promise<Route> {
  const { positions, releases, pins, source, signal, report } = run;
  const note = (message: string) => report({ type: "note", message });
  const kubernetes = await nearestKubernetes(route.cluster?.kubernetes ?? route.kubernetes.from, { signal, report });
  // A version that cannot be had should not show only after an hour of steps.
  for (const step of route.steps) if (step.kubernetes) await findControlPlane({ kubernetes: step.to, signal, report });
  const first = await specAt(positions[0] ?? [], releases, pins).catch((cause: unknown) => {
    if (!(cause instanceof LadingError) || signal.aborted) throw cause;
    throw new LadingError(
      "rehearsal-failed",
      `the pins cannot be rendered for Kubernetes ${route.kubernetes.from}, where the route starts`,
      {
        cause,
        details: [cause.summary, ...cause.details],
        hint: "If they are ahead of the cluster, `lading rehearse` tries the step to them. For the whole route, pin what the cluster runs.",
      },
    );
  });
  const snapshot: ClusterSnapshot = source
    ? await takeClusterSnapshot(source, {
        kubernetes: route.cluster?.kubernetes ?? kubernetes,
        pins,
        environment: route.environment,
        only: undefined,
        pageSize: undefined,
        hasEveryKind: true,
      })
    : { kubernetes, current: undefined, next: first, crds: [], namespaces: [], affected: [] };
  const hasKubernetes = route.steps.some((step) => step.kubernetes);
  const caveats = [
    ...notProved(snapshot, kubernetes, hasKubernetes),
    ...(source ? [] : ["No cluster was read, so no resource of yours was tried."]),
    "Resources stayed as they were copied. What you or an operator would change between two steps was not done.",
  ];

  function resultWith(finished: readonly RehearsedStep[]): Route {
    const [start = notRehearsed("the run ended before this step"), ...results] = finished;
    const failedStep = [start, ...results].findIndex(isBlocking);
    const outcome: RouteRehearsal["outcome"] =
      failedStep !== -1 ? "failed" : finished.length > route.steps.length ? "proved" : "unfinished";
    const why = outcome === "failed" ? "an earlier step failed" : "the run ended before this step";
    return {
      ...route,
      steps: route.steps.map((step, at) => ({ ...step, rehearsal: results[at] ?? notRehearsed(why) })),
      rehearsal: {
        outcome,
        failedStep: failedStep === -1 ? undefined : failedStep,
        start,
        resources: snapshot.affected.reduce((sum, { resources }) => sum + resources.length, 0),
        notProved: caveats,
      },
    };
  }

  run.onStage?.(resultWith([]));
  note(`Starting a sandbox with Kubernetes ${kubernetes}.`);
  return withScratchCluster({ kubernetes, signal, report }, async (cluster, sandbox) => {
    const context = { name: route.stack, signal, report, redactor: source?.redactor ?? new Redactor(), cluster };
    const copy = new ClusterCopy(context, sandbox, snapshot);
    await copy.copyObjects();
    await copy.installCurrent();
    const results: RehearsedStep[] = [];
    let before: LoadedSpec | undefined = snapshot.current;
    for (const [at, move] of [undefined, ...route.steps].entries()) {
      note(
        move
          ? `Step ${at} of ${route.steps.length}: ${move.operator ?? "Kubernetes"} ${move.from} → ${move.to}.`
          : "Applying the pins.",
      );
      const after = move ? await specAt(positions[at] ?? [], releases, pins) : first;
      const result = await rehearseStep(copy, { move, before, after }, snapshot.affected);
      results.push(result);
      run.onStage?.(resultWith(results));
      if (isBlocking(result)) break;
      before = after;
    }
    return resultWith(results);
  });
}
