import { runPlan } from "../install/run/run.js";
import { consentsIn } from "../stack/api/approvals.js";
import { writeConditions } from "../stack/api/conditions.js";
import type { Stack } from "../stack/api/stack.js";
import { planRendered } from "../stack/steps/planning.js";
import type { InventoryStore } from "../stack/storage/inventory-store.js";
import { purge } from "../stack/storage/purge.js";
import { renderRevision } from "../stack/storage/revision-content.js";
import type { ReconcileContext } from "./context.js";
import { assertApproved } from "./failures.js";

/** Removes a deleted Stack's objects as `lading uninstall` does: by a plan for no content, which keeps users' data. */
export async function finalizeStack(pass: ReconcileContext, stack: Stack, ledger: InventoryStore): Promise<void> {
  const { unmanagedCustomResourceDefinitions } = stack.spec ?? {};
  const nothing = await renderRevision([], { unmanagedCustomResourceDefinitions }, pass.report);
  const { session, plan } = await planRendered(pass, ledger, nothing, {
    consents: consentsIn(stack, nothing.contentID),
  });
  assertApproved(plan, nothing.contentID);
  await writeConditions(pass, stack, { state: "Reconciling", reason: "Uninstalling", message: "removing the objects" });
  await runPlan(session, plan, { wait: true, guard: pass.guard, save: () => ledger.save(pass.signal) });
  await purge(pass, ledger);
  await pass.announce(
    stack,
    "Normal",
    "Uninstalled",
    `the objects are removed, but for ${ledger.inventory.entries.size} that are kept`,
  );
}
