import { silent } from "../../base/events.js";
import { isCrd } from "../../manifest/object.js";
import type { Move } from "../../upgrade/route.js";
import { type StepResult, skipped } from "../rehearse/change.js";
import type { AffectedKind, LoadedSpec } from "../rehearse/cluster-snapshot.js";
import type { ClusterCopy } from "../rehearse/copy.js";
import { priorFaults, type ResourceResult, tryResources } from "../rehearse/try-resources.js";

/** What one step did in the sandbox. */
export interface RehearsedStep extends StepResult {
  /** The copied resources that it was tried with, without those that are fine. */
  resources: ResourceResult[];
  resourcesTried: number;
}

export const isBlocking = ({ outcome, resources }: RehearsedStep) =>
  outcome === "failed" || resources.some((one) => one.outcome === "refused" || one.outcome === "loses-fields");

export const notRehearsed = (why: string): RehearsedStep => ({ ...skipped(why), resources: [], resourcesTried: 0 });

/** Takes the sandbox from the spec `before` to `after`, by a move or, without one, by a plain apply. */
export async function rehearseStep(
  copy: ClusterCopy,
  { move, before, after }: { move: Move | undefined; before: LoadedSpec | undefined; after: LoadedSpec },
  copied: readonly AffectedKind[],
): Promise<RehearsedStep> {
  // The steps are the progress that is shown.
  const context = { ...copy.context, report: silent };
  const crds = new Map(after.desired.items.flatMap(({ ref, object }) => (isCrd(ref) ? [[ref.name, object]] : [])));
  const own = copied.filter(({ operator }) => !move?.operator || operator === move.operator);
  const kinds = (await copy.readKinds(own)).map((kind) => ({ ...kind, next: crds.get(kind.crd.metadata.name ?? "") }));
  const prior = await priorFaults(context.cluster, kinds, context);
  const restarted = move?.kubernetes ? await copy.upgradeKubernetes(move.to, before) : undefined;
  // Charts are rendered again for a new Kubernetes, so that step ends with an apply too.
  const result = restarted?.outcome === "failed" ? restarted : await copy.apply(after);
  const tried = await tryResources(context.cluster, kinds, prior, context);
  return { ...result, resources: tried.filter(({ outcome }) => outcome !== "fine"), resourcesTried: tried.length };
}
