import type { ObjectRef } from "../../base/errors.js";
import { type Change, changesCluster, changesOf, type InstallPlan } from "../../install/model.js";
import type { Requirement } from "../../install/policy/consents.js";
import { desiredRevision, isInForce, type StackContext } from "../../stack/api/stack.js";
import { hasSpec, type PreparedChange } from "../../stack/change/prepare.js";

/** What `plan -o json` and `apply -o json` print. */
export interface Plan {
  formatVersion: 1;
  /** Stands for the content and for all that applying it would change: see `expect`. */
  id: string;
  stack: string;
  environment?: string | undefined;
  /** Absent from a plan that was made offline. */
  cluster?: { name: string; server: string } | undefined;
  contentID: string;
  /** The number of the revision that has this content, or will. Absent from a plan that was made offline. */
  revision?: number | undefined;
  /** Whether applying it would change an object or the Stack. */
  hasChanges: boolean;
  /** Each operator's version, and the one that ran before if that was another. */
  operators: { name: string; version?: string | undefined; previousVersion?: string | undefined }[];
  changes: Change[];
  /** The chart hooks that run, in their order. */
  hooks: (ObjectRef & { operator: string; phase: string })[];
  /** Each risk in the plan that takes a consent, and whether that was given. */
  consents: Requirement[];
}

/** @internal */
export function describeChanges(plan: InstallPlan): Pick<Plan, "changes" | "hooks" | "consents"> {
  return {
    changes: changesOf(plan),
    hooks: plan.hooks.flatMap(({ operator, phase, items }) => items.map(({ ref }) => ({ operator, phase, ...ref }))),
    consents: plan.requirements,
  };
}

/** @internal */
export function describePrepared({ cluster, name }: StackContext, prepared: PreparedChange): Plan {
  const { id, stack, ledger, rendered, plan, request, wish } = prepared;
  const newest = desiredRevision(stack);
  const operators = rendered.entries.filter((entry) => wish.only?.includes(entry.name) ?? true);
  return {
    formatVersion: 1,
    id,
    stack: name,
    environment: request.environment,
    cluster: { name: cluster.name, server: cluster.server },
    contentID: rendered.contentID,
    revision: (newest?.revision ?? 0) + (newest?.contentID === rendered.contentID ? 0 : 1),
    hasChanges: changesCluster(plan) || !hasSpec(prepared) || !stack || !isInForce(stack),
    operators: operators.map(({ name, version }) => {
      const before = ledger.inventory.operators.get(name)?.version;
      return { name, version, previousVersion: before === version ? undefined : before };
    }),
    ...describeChanges(plan),
  };
}
