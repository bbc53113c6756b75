import type { ObjectRef } from "../../base/errors.js";
import { LadingError } from "../../base/errors.js";
import type { ResourceType } from "../../kube/resources.js";
import { getObject } from "../../kube/resources.js";
import { isNamespace } from "../../manifest/object.js";
import { takeoverFor } from "../apply/last-applied.js";
import { withNotes } from "../change.js";
import type { DesiredObject } from "../model.js";
import { claimOf } from "../ownership.js";
import type { InstallPlan, Step } from "../plan/model.js";
import { missingLabelsNote } from "../plan/object/object.js";
import { initialChange } from "../plan/object/outcome.js";
import { adoptionRisk, assertApplicable, requirementsFor } from "../policy/gate.js";
import { isNamespaceDefault } from "../policy/user-data.js";
import { addressOf, withKnownScope } from "../resource-types.js";
import type { Run } from "./context.js";
import { untilServed } from "./crds/served.js";
import { despiteWebhooks } from "./webhooks.js";

/** Does for an object what the plan could not: finds its type, reads it, and decides whose it is. */
export async function decideAtRunTime(run: Run, planned: DesiredObject): Promise<Step> {
  const type = await untilServed(run, planned);
  return assertMayAdopt(run, await decideOn(run, withKnownScope(run.plan.request.desired, planned, type), type));
}

/** An adoption that the plan could not see takes the same consent as one that it could. */
function assertMayAdopt({ plan }: Run, step: Step): Step {
  const risks = step.live && step.change.action === "adopt" ? [adoptionRisk(step.item)] : [];
  assertApplicable({ requirements: requirementsFor(plan.request, risks) });
  return step;
}

/** Reads an object, and gives the step that fits its present state. */
export async function decideOn(run: Run, item: DesiredObject, type: ResourceType): Promise<Step> {
  const { connection, plan } = run;
  const { cluster, owner, signal } = connection;
  const live = await despiteWebhooks(run, item, () => getObject(cluster, addressOf(type, item.ref), { signal }));
  const change = initialChange(item);
  if (!live || live.metadata.deletionTimestamp) return { kind: "create", item, type, live, change };
  const claim = claimOf(live, owner, plan.request.inventory.entries.get(item.id));
  if (claim === "shared")
    return {
      kind: "shared",
      item,
      live,
      change: withNotes({ ...change, action: "unchanged" }, ...missingLabelsNote(item, live)),
    };
  const isAdopted = claim === "adopted";
  const takeover = await takeoverFor(connection, plan.request, { item, type, live }, isAdopted);
  const preparations = takeover ? [{ kind: "take-over", takeover } as const] : [];
  return {
    kind: "update",
    item,
    type,
    live,
    preparations,
    change: { ...change, action: isAdopted ? "adopt" : "update" },
  };
}

/** The control plane fills a new Namespace at once, so a manifest for one of those objects finds it there already. */
export function isDefaultOfNewNamespace({ steps }: InstallPlan, ref: ObjectRef): boolean {
  const createsNamespace = ({ kind, item }: Step) =>
    kind === "create" && isNamespace(item.ref) && item.ref.name === ref.namespace;
  return isNamespaceDefault(ref) && steps.some(createsNamespace);
}

/** A consent to adopt covers the objects that the plan showed. */
export function appearedError(): LadingError {
  return new LadingError("consent-needed", "someone else created it after the plan was made", {
    hint: "Run this again, to see what adopting it would change.",
  });
}
