import { LadingError } from "../../base/errors.js";
import { isCrd } from "../../manifest/object.js";
import { isApplied, recordOf } from "../inventory.js";
import type { Connection, DesiredOperator, InstallRequest } from "../model.js";
import { isRolledBack, isSelected } from "../model.js";
import type { Risk } from "../policy/consents.js";
import { adoptedVersion } from "./adopted-version.js";
import type { Findings, Step } from "./model.js";
import { needsWrite } from "./model.js";

/** Checks what concerns an operator as a whole: that what it needs is there, and that it may go to this version. */
export async function checkOperators(
  connection: Connection,
  request: InstallRequest,
  steps: readonly Step[],
): Promise<Findings> {
  const { desired, inventory } = request;
  const selected = desired.operators.filter(({ name }) => isSelected(request, name));
  const unfinished = desired.operators.filter(
    (operator) =>
      !selected.includes(operator) && !isApplied(recordOf(inventory, operator, desired.operators), operator),
  );
  const faults = selected.flatMap((operator) =>
    unfinished
      .filter(({ name }) => operator.needs.includes(name))
      .map(({ name }) => {
        const cause = `${operator.name} needs ${name}, which an earlier run left unfinished`;
        return new LadingError("missing-operator", cause, { hint: `Name ${name} too.` });
      }),
  );
  const upgraded = selected.filter(({ name, upgrade }) => !isRolledBack(request, name) && upgrade?.downgrade !== true);
  const risks = await Promise.all(upgraded.map((one) => downgradeRisks(request, one, steps)));
  // Semver's ranges are loaded only if a rule needs them. A rollback may be bound by the rules of what it leaves.
  const hasRules =
    Boolean(request.isRollback) || desired.operators.some(({ upgrade, kubeVersion }) => upgrade ?? kubeVersion);
  const ofRules = hasRules
    ? await (await import("./upgrade-rules.js")).upgradeRuleRisks(connection, request, steps)
    : [];
  return { faults, risks: [...risks.flat(), ...ofRules] };
}

async function downgradeRisks(
  { desired, inventory }: InstallRequest,
  operator: DesiredOperator,
  steps: readonly Step[],
): Promise<Risk[]> {
  const { name, version } = operator;
  const record = recordOf(inventory, operator, desired.operators);
  // Downgrading from a version whose upgrade never finished is a risk only if a CRD changes too.
  const changesCrds = steps.some((step) => step.item.operator === name && isCrd(step.item.ref) && needsWrite(step));
  const adopted = steps.filter(({ item, change }) => item.operator === name && change.action === "adopt");
  const others = [
    record?.version,
    changesCrds ? record?.attempted : undefined,
    ...adopted.map((step) => adoptedVersion(step, version)),
  ].filter((other) => other && other !== version);
  if (!version || others.length === 0) return [];
  const { isOlder } = await import("../../base/semver.js");
  const newer = others.find((other) => isOlder(version, other ?? ""));
  const reason = `${name} ${version} is older than ${newer}, which the cluster has`;
  return newer ? [{ consent: "allowBreaking", operator: name, reason }] : [];
}
