import { LadingError } from "../../base/errors.js";
import { isCrd } from "../../manifest/object.js";
import { isApplied, recordOf } from "../inventory.js";
import { type DesiredOperator, isSelected, needsWrite } from "../model.js";
import type { Planner } from "./planner.js";

/** Checks what concerns an operator as a whole: that what it needs is there, and that it does not go back a version. */
export async function checkOperators(planner: Planner): Promise<void> {
  const { operators } = planner.target;
  for (const operator of operators.filter(({ name }) => isSelected(planner, name))) {
    for (const needed of operators.filter(({ name }) => operator.needs.includes(name) && !isSelected(planner, name))) {
      if (isApplied(recordOf(planner.inventory, needed, operators), needed)) continue;
      const cause = `${operator.name} needs ${needed.name}, which an earlier run left unfinished`;
      planner.faults.push(new LadingError("missing-operator", cause, { hint: `Name ${needed.name} too.` }));
    }
    if (!planner.isRollback) await checkDowngrade(planner, operator);
  }
}

async function checkDowngrade(planner: Planner, operator: DesiredOperator): Promise<void> {
  const { name, version } = operator;
  const record = recordOf(planner.inventory, operator, planner.target.operators);
  // To go back from an upgrade that never finished is only a risk if its CRDs go back too.
  const changesCrds = [...planner.steps.values()].some(
    (step) => step.item.operator === name && isCrd(step.item.ref) && needsWrite(step),
  );
  const others = [record?.version, changesCrds ? record?.attempted : undefined].filter(
    (other) => other && other !== version,
  );
  if (!version || others.length === 0) return;
  const { isOlder } = await import("../../base/semver.js");
  const newer = others.find((other) => isOlder(version, other ?? ""));
  if (newer) planner.require("allowBreaking", name, `${version} is older than ${newer}, which the cluster has`);
}
