import { isApplied, recordOf } from "../../install/inventory.js";
import { isSelected } from "../../install/model.js";
import { warn } from "../../install/object-errors.js";
import { type InstallPlan, isAdoption } from "../../install/plan/model.js";
import { describeRefusal } from "../../manifest/release-forms.js";
import type { StackContext } from "../api/stack.js";
import type { ListedComponent } from "../storage/components.js";

/** Warns of each chart that this plan upgrades, and that Helm would refuse to. */
export function warnOfRefusedUpgrades(
  context: StackContext,
  { request, steps }: InstallPlan,
  components: readonly ListedComponent[],
): void {
  const { operators } = request.desired;
  for (const operator of operators.filter(({ name }) => isSelected(request, name))) {
    const refusal = components.find(({ spec }) => spec.name === operator.name)?.content?.content.upgradeRefusal;
    if (!refusal) continue;
    const record = recordOf(request.inventory, operator, operators);
    const isAdopted = steps.some((step) => step.item.operator === operator.name && isAdoption(step));
    if (isAdopted || (record?.digest && !isApplied(record, operator)))
      warn(context, `${operator.name}: ${describeRefusal(refusal)}`);
  }
}
