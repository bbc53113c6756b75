import { formatPath } from "../../../base/json.js";
import { groupKindOf, isSecret, type KubeObject } from "../../../manifest/object.js";
import { bodyOf } from "../../apply/body.js";
import { applyResolvingConflicts, FieldConflicts } from "../../apply/conflicts.js";
import { lastApplied } from "../../apply/last-applied.js";
import { crdsOf } from "../../crds.js";
import { addressOf } from "../../resource-types.js";
import type { PlanContext } from "../context.js";
import { planFromResult } from "../object/from-result.js";
import { assertReplaceable, planReplacement } from "../object/immutable.js";
import { type Candidate, type ObjectPlan, stepFor, takeoverOf } from "../object/outcome.js";
import { changedImmutableField } from "./immutable-fields.js";
import { mergeApply } from "./merge.js";

/** Plans one object for a user who may not dry-run it, from the live object and the manifest that was last applied. */
export async function compareLocally(context: PlanContext, planned: Candidate, body: KubeObject): Promise<ObjectPlan> {
  const { connection, request } = context;
  const candidate = { ...planned, change: { ...planned.change, comparedLocally: true as const } };
  const { item, type, live } = candidate;
  if (!live) return { step: stepFor(candidate) };

  const takeover = takeoverOf(candidate);
  const earlier = takeover?.from === "installers" ? undefined : await lastApplied(request, item);
  const known = {
    manager: connection.owner.manager,
    takeover,
    previous: earlier && (await bodyOf(connection, request.desired, earlier, type)),
    // Stored content has placeholders in place of these values, or is the present manifest with today's values.
    isSensitive: Boolean(item.sensitivePaths?.length) || isSecret(item.ref),
  };
  let changesOwnership = false;
  const applied = await applyResolvingConflicts(connection, request, {
    item,
    address: addressOf(type, item.ref),
    body,
    live,
    takeover,
    mode: "dry-run",
    metadataOnly: false,
    simulate(sent, force) {
      const merged = mergeApply(live, sent, known);
      if (merged.conflicts.length > 0 && !force) throw new FieldConflicts(merged.conflicts);
      changesOwnership = merged.changesOwnership;
      return merged.result;
    },
  });
  const plan = planFromResult({ ...candidate, live }, applied, changesOwnership);
  const immutable = changedImmutableField(
    live,
    applied.result,
    crdsOf(request.desired).get(groupKindOf(item.ref))?.object,
  );
  if (!immutable) return plan;
  const cause = `${formatPath(immutable)} is immutable`;
  assertReplaceable(item.ref, cause);
  return planReplacement(
    context,
    { ...candidate, change: plan.step.change },
    live,
    `it cannot be changed in place: ${cause}`,
  );
}
