import { writeConditions } from "../stack/api/conditions.js";
import type { Stack } from "../stack/api/stack.js";
import type { StackRecords } from "../stack/records/read.js";
import { executePlan } from "../stack/steps/install.js";
import { approvedIn, planContent } from "../stack/steps/planning.js";
import { purge } from "../stack/storage/purge.js";
import { renderRevision } from "../stack/storage/revision/render.js";
import { recordShownLosses } from "../stack/storage/shown-losses.js";
import type { ReconcileContext } from "./context.js";
import { assertApproved, skipApprovalIn } from "./failures.js";

/** Removes a deleted Stack's objects as `lading uninstall` does: by a plan for no content, which keeps users' data. */
export async function finalizeStack(
  context: ReconcileContext,
  records: StackRecords & { stack: Stack },
): Promise<Stack> {
  const { stack } = records;
  const { unmanagedCustomResourceDefinitions } = stack.spec ?? {};
  const nothing = await renderRevision([], { unmanagedCustomResourceDefinitions }, context.report);
  const planned = await planContent(context, records, nothing, await approvedIn(context, stack, nothing.contentID));
  await recordShownLosses(context, stack, nothing.contentID, planned.plan.losses);
  assertApproved(planned);
  await context.verifier?.assertHooksVerified(context, stack, planned);
  await writeConditions(context, stack, {
    state: "Reconciling",
    reason: "Uninstalling",
    message: "removing the objects",
  });
  const { inventory } = await executePlan(context, stack, planned, {
    wait: true,
    skipApproval: skipApprovalIn(planned),
    assertMayWrite: context.assertMayWrite,
  });
  await purge(context, stack, inventory);
  await context.announce(
    stack,
    "Normal",
    "Uninstalled",
    `the objects are removed, but for ${inventory.entries.size} that are kept`,
  );
  return stack;
}
