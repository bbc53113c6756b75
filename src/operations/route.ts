import { mapLimited } from "../base/async/concurrency.js";
import { DEFAULT_TIMEOUT, withDeadline } from "../base/async/deadline.js";
import { codeOf, LadingError, withMoreHint } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { minorOf } from "../base/semver.js";
import { kubernetesSteps } from "../inspect/rehearse/rehearsal.js";
import { describeStep } from "../inspect/route/describe-step.js";
import { explore, positionsAlong } from "../inspect/route/explore.js";
import type { Route, RouteStep } from "../inspect/route/model.js";
import { assumedApiWarnings, outsideApis } from "../inspect/route/outside-apis.js";
import { rehearseRoute, specAt } from "../inspect/route/rehearse-route.js";
import { Releases } from "../inspect/route/releases.js";
import { availableVersions } from "../inspect/route/versions.js";
import { findWriters } from "../inspect/route/writers.js";
import { type InstallOrder, installOrderOf } from "../install/order/stages.js";
import { loadAccess } from "../kube/connection/connect.js";
import { serverVersion } from "../kube/discovery.js";
import { minorNumberOf, NEWEST_KNOWN_MINOR } from "../manifest/removed-apis.js";
import { assertKnownOperators } from "../project/config/config.js";
import { assertValid } from "../project/config/errors.js";
import { kubernetesFor } from "../project/config/kubernetes.js";
import { kubernetesSchema } from "../project/config/schema.js";
import { loadComponent, openWorkspace, type Workspace } from "../project/workspace.js";
import { assertEnvironment } from "../stack/api/environment.js";
import type { StackContext } from "../stack/api/stack.js";
import { readRecords } from "../stack/records/read.js";
import { type ClusterOptions, withStack } from "./shared/cluster/with-stack.js";
import { pinsOf } from "./shared/pins.js";

export interface RouteOptions extends ClusterOptions {
  /**
   * The operators that are to end at their newest versions. Others move only if the route needs that. Defaults to all.
   */
  operators?: readonly string[] | undefined;
  /** The version of Kubernetes to end at. Defaults to the project's. */
  kubernetes?: string | undefined;
  /** `false` reads no cluster, even if a kubeconfig chooses one. */
  cluster?: boolean | undefined;
  /** Takes every step in a sandbox, with copies of the cluster's own resources. */
  rehearse?: boolean | undefined;
  prereleases?: boolean | undefined;
  /**
   * @internal Is given the result so far after each step of a rehearsal, which is all that there is if the run then
   * times out.
   */
  onStage?(result: Route): void;
  /** @internal Is given the install order at the route's end. With it, each step's diff also has its fields. */
  onOrder?: ((order: InstallOrder) => void) | undefined;
}

type RouteContext = { context: StackContext | undefined; signal: AbortSignal; report: Report };

/** The shortest sequence of steps from the pins to the newest versions that keeps every rule. It changes no file. */
export async function route(options: RouteOptions = {}): Promise<Route> {
  const workspace = openWorkspace(options.dir ?? ".", options.environment);
  const known = workspace.config.operators.map(({ name }) => name);
  assertKnownOperators(options.operators ?? [], known);
  if (options.kubernetes !== undefined) assertValid(kubernetesSchema, options.kubernetes);
  if (!hasCluster(options, workspace)) {
    const { timeout = DEFAULT_TIMEOUT, report = silent } = options;
    return withDeadline(timeout, options.signal, (signal) =>
      planRoute(workspace, options, { context: undefined, signal, report }),
    );
  }
  return withStack({ ...options, anySandboxVersion: true }, workspace.config, (timed) =>
    timed((context) => planRoute(workspace, options, { ...context, context })),
  );
}

function hasCluster(options: RouteOptions, { config }: Workspace): boolean {
  const { cluster, kubeconfig, context, sandbox, rehearse } = options;
  if (cluster === false && (kubeconfig || context || sandbox))
    throw new LadingError("usage", "choose a cluster, or none, not both");
  if (cluster === false) return false;
  try {
    if (!sandbox) loadAccess({ kubeconfig, context: context || config.context });
    return true;
  } catch (error) {
    if (codeOf(error) !== "no-cluster" || kubeconfig) throw error;
    if (!rehearse) return false;
    const hint = "Choose one with --context. With --no-cluster the route is rehearsed without any resources of yours.";
    throw new LadingError("no-cluster", "a rehearsal copies a cluster's resources, and no cluster is chosen", { hint });
  }
}

async function planRoute(workspace: Workspace, options: RouteOptions, run: RouteContext): Promise<Route> {
  const { context, signal, report } = run;
  const { config, dir } = workspace;
  const pins = pinsOf(workspace, loadComponent);
  const cluster = context && (await describeCluster(context));
  const from = minorOf(cluster?.kubernetes ?? kubernetesFor(config.kubernetes));
  const to = options.kubernetes?.replace(/^v/, "") ?? kubernetesSteps(from, config.kubernetes ?? from).at(-1) ?? from;
  if (minorNumberOf(to) < minorNumberOf(from)) {
    const who = cluster ? `${cluster.name} runs` : "the project is for";
    throw new LadingError("usage", `${who} Kubernetes ${from}, which cannot go down to ${to}`, {
      hint: cluster || config.kubernetes ? undefined : "Write the version that you run as `kubernetes` in lading.yaml.",
    });
  }
  // A patch release is no step, so a cluster is planned for at the version that it has.
  const start = cluster?.kubernetes.replace(/[-+].*/, "") ?? config.kubernetes ?? from;
  const kubernetes = [start, ...kubernetesSteps(from, to)];

  const listing = { dir, prereleases: options.prereleases ?? false, signal, report };
  const available = await mapLimited(config.operators, 4, async (operator) => {
    const isGoal = options.operators?.includes(operator.name) ?? true;
    return [operator, { ...(await availableVersions(operator, listing)), isGoal }] as const;
  });
  const releases = new Releases(workspace, signal);
  const isOutside = await outsideApis(config.operators, context);
  const found = await explore(new Map(available), { kubernetes, isOutside }, releases, report);
  const positions = positionsAlong(config.operators, start, found.moves);
  const writers = context ? await findWriters(context, from, to) : [];
  const steps: RouteStep[] = [];
  for (const [at, move] of found.moves.entries())
    steps.push(
      await describeStep(move, [positions[at] ?? [], positions[at + 1] ?? []], {
        releases,
        writers,
        context,
        hasFields: !!options.onOrder,
      }),
    );
  const endOf = (name: string) => positions.at(-1)?.find(({ operator }) => operator.name === name)?.version ?? "";

  const isFound = found.blockers.length === 0;
  const result: Route = {
    formatVersion: 1,
    stack: config.name,
    environment: config.environment,
    cluster,
    kubernetes: { from, to },
    found: isFound,
    steps: isFound ? steps : [],
    partial: isFound ? undefined : steps,
    blockers: found.blockers,
    heldBack: [
      ...found.heldBack,
      ...available.flatMap(([{ name }, { heldBack, isGoal }]) =>
        heldBack && isGoal && !found.heldBack.some(({ operator }) => operator === name)
          ? { operator: name, version: endOf(name), reason: heldBack }
          : [],
      ),
    ],
    writers,
    warnings: [
      ...(context ? await differencesFromPins(context, workspace) : []),
      ...(cluster || config.kubernetes
        ? []
        : [`Neither a cluster nor \`kubernetes\` says which version you run, so the route starts from ${from}`]),
      ...(minorNumberOf(to) > NEWEST_KNOWN_MINOR
        ? [`Lading knows the removed APIs only up to Kubernetes 1.${NEWEST_KNOWN_MINOR}`]
        : []),
      ...(isFound ? found.alreadyBroken : []).map((message) => `Before the first step, ${message}`),
      ...(isFound ? found.stillBroken : []).map((message) => `On the way, ${message}`),
      ...assumedApiWarnings(positions.at(-1) ?? [], releases.knownApis(), isOutside),
      ...available.flatMap(([, { warnings }]) => warnings),
    ],
  };
  if (isFound && options.onOrder)
    options.onOrder(installOrderOf((await specAt(positions.at(-1) ?? [], releases, pins)).desired));
  if (!isFound || !options.rehearse) return result;
  return rehearseRoute(result, {
    positions,
    releases,
    pins,
    source: context,
    signal,
    report,
    onStage: options.onStage,
  });
}

async function describeCluster({ cluster, signal, report }: StackContext): Promise<Route["cluster"]> {
  report({ type: "note", message: `Reading ${cluster.name} (${cluster.server}).` });
  const kubernetes = await serverVersion(cluster, signal).catch((cause: unknown) => {
    if (!(cause instanceof LadingError) || signal.aborted) throw cause;
    throw withMoreHint(cause, "With --no-cluster the route starts from lading.yaml alone.");
  });
  return { name: cluster.name, server: cluster.server, kubernetes };
}

async function differencesFromPins(context: StackContext, { config }: Workspace): Promise<string[]> {
  const { stack, inventory } = await readRecords(context);
  assertEnvironment(stack, config.environment);
  return config.operators.flatMap(({ name, releases: [{ version }] }) => {
    const running = inventory.operators.get(name)?.version;
    return running && running !== version
      ? `${context.cluster.name} runs ${name} ${running}, and the route starts from its pin, ${version}. \`lading plan\` shows the step to that`
      : [];
  });
}
