import type { Report } from "../../base/events.js";
import type { ReadonlyInventory } from "../../install/inventory.js";
import type { ChangeConsents } from "../../install/policy/consents.js";
import { pickConsents } from "../../install/policy/consents.js";
import type { OperatorConfig } from "../../project/config/config.js";
import { assertSourced, withNamedSources } from "../../project/secrets/named.js";
import { openComponent, type Workspace } from "../../project/workspace.js";
import { assertInSync } from "../../pull/check/check.js";
import type { ChangeRequest } from "../../stack/change/model.js";
import { type Pins, specForApply } from "../../stack/change/specs/apply.js";
import type { ClusterOptions } from "./cluster/with-stack.js";

/** What `plan` and `apply` both take. */
export interface ChangeOptions extends ClusterOptions, ChangeConsents {
  /** Only these operators, and with an empty list none. The others stay as the cluster has them. */
  operators?: readonly string[] | undefined;
}

/**
 * Files are read when they are used, so content that the cluster has already needs only its digests. `loadComponent`
 * reads them all now, so that later edits do not fail a long run.
 */
export function pinsOf(workspace: Workspace, load = openComponent): Pins {
  assertInSync(workspace);
  const { operators, substitutions, unmanagedCRDs, decryption } = workspace.config;
  const components = operators.map(({ name }) => withNamedSources(workspace, load(workspace, name)));
  assertSourced(workspace, components);
  return { components, substitutions, unmanaged: unmanagedCRDs, decryption };
}

/** The change that brings a Stack to what the project pins. */
export function requestToApply(workspace: Workspace, options: ChangeOptions): ChangeRequest {
  const [pins, consents] = [pinsOf(workspace), pickConsents(options)];
  return {
    environment: options.environment,
    consents,
    async desiredSpec(context, records) {
      const chosen = workspace.config.operators.filter(({ name }) => options.operators?.includes(name) ?? true);
      await warnOfMissingRules(chosen, records.inventory, context.report);
      return specForApply(context, records, pins, options.operators, consents);
    },
  };
}

async function warnOfMissingRules(
  operators: readonly OperatorConfig[],
  inventory: ReadonlyInventory,
  report: Report,
): Promise<void> {
  for (const operator of operators) {
    const [from, to] = [inventory.operators.get(operator.name)?.version, operator.releases[0].version];
    // The catalog is read only if a version moves.
    const message =
      from &&
      to &&
      from !== to &&
      (await import("../../pull/update/next-step.js")).missingRulesWarning(operator, { from, to });
    if (message) report({ type: "warning", message });
  }
}
