// A chart may have an install form and an upgrade form. A plan is made for one of them.

import type { ReleaseForm } from "../../manifest/release-forms.js";
import type { ReadonlyInventory } from "../inventory.js";
import { isRotated, recordOf } from "../inventory.js";
import type { DesiredOperator, DesiredState } from "../model.js";
import type { InstallPlan } from "../plan/model.js";
import { isAdoption, needsWrite, writesTo } from "../plan/model.js";

/** By name, for each operator that has two forms. */
export type Forms = ReadonlyMap<string, ReleaseForm>;

/** The install form holds from the first apply until the operator's content changes. */
export function formsFor(desired: DesiredState, inventory: ReadonlyInventory): Forms {
  const withForms = new Set(
    [...desired.items, ...(desired.upgradeItems ?? [])].flatMap((item) => (item.only ? item.operator : [])),
  );
  function formOf(operator: DesiredOperator): ReleaseForm {
    const record = recordOf(inventory, operator, desired.operators);
    const hasChanged = record?.digest !== undefined && record.digest !== operator.digest;
    return hasChanged ? "upgrade" : (record?.form ?? "install");
  }
  return new Map(desired.operators.flatMap((one) => (withForms.has(one.name) ? [[one.name, formOf(one)]] : [])));
}

/**
 * The forms, if a plan with these shows that an install form was the wrong choice. That is so for an operator that is
 * adopted or has rotated secrets, and for one whose record was rebuilt and whose objects are not those of an install.
 */
export function correctedForms(forms: Forms, { request, steps, removals }: InstallPlan): Forms | undefined {
  const { desired, inventory } = request;
  const wrong = desired.operators.filter((operator) => {
    if (forms.get(operator.name) !== "install") return false;
    const record = recordOf(inventory, operator, desired.operators);
    const own = steps.filter(({ item }) => item.operator === operator.name);
    if (record?.digest === undefined) return own.some(isAdoption);
    if (isRotated(record, operator)) return true;
    const isPruned = removals.some((removal) => removal.entry.operator === operator.name && writesTo(removal));
    return record.form === undefined && (own.some(needsWrite) || isPruned);
  });
  return wrong.length > 0 ? new Map([...forms, ...wrong.map(({ name }) => [name, "upgrade"] as const)]) : undefined;
}

/** The desired state with each operator in one form. */
export function inForms({ upgradeItems = [], ...desired }: DesiredState, forms: Forms): DesiredState {
  if (forms.size === 0) return desired;
  return {
    ...desired,
    operators: desired.operators.map((operator) => ({ ...operator, form: forms.get(operator.name) })),
    items: [...desired.items, ...upgradeItems].filter(({ only, operator }) => !only || only === forms.get(operator)),
  };
}
