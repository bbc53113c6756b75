import { runPlan } from "../install/run/run.js";
import { consentsIn } from "../stack/approvals.js";
import { writeVerdict } from "../stack/conditions.js";
import type { Ledger } from "../stack/ledger.js";
import { planRendered } from "../stack/planning.js";
import { purge } from "../stack/purge.js";
import { renderRevision } from "../stack/rendered.js";
import type { Stack } from "../stack/stack.js";
import { assertApproved } from "./failures.js";
import type { Pass } from "./pass.js";

/** Removes a deleted Stack's objects as `lading uninstall` does: by a plan for no content, which keeps users' data. */
export async function uninstall(pass: Pass, stack: Stack, ledger: Ledger): Promise<void> {
  const { unmanagedCustomResourceDefinitions } = stack.spec ?? {};
  const nothing = await renderRevision([], { unmanagedCustomResourceDefinitions }, pass.report);
  const { session, plan } = await planRendered(pass, ledger, nothing, {
    consents: consentsIn(stack, nothing.contentID),
  });
  assertApproved(plan, nothing.contentID);
  await writeVerdict(pass, stack, { state: "Reconciling", reason: "Uninstalling", message: "removing the objects" });
  await runPlan(session, plan, { wait: true, guard: pass.guard, save: () => ledger.save(pass.signal) });
  await purge(pass, ledger);
  await pass.announce(
    stack,
    "Normal",
    "Uninstalled",
    `the objects are removed, but for ${ledger.inventory.entries.size} that are kept`,
  );
}
