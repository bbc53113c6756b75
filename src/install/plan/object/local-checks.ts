import { LadingError } from "../../../base/errors.js";
import { groupKindOf, isCrd } from "../../../manifest/object.js";
import { structuralFaults } from "../../../schema/structural.js";
import { checkBody } from "../../apply/body.js";
import { crdsOf, isUnmanaged } from "../../crds.js";
import type { DesiredObject, Session } from "../../model.js";
import { errorAbout } from "../../object-errors.js";

type Context = Pick<Session, "target" | "report">;

const MOST_PATHS = 8;

function faultsError(
  summary: string,
  faults: readonly { path: string; message: string }[],
  hint?: string,
): LadingError {
  const details = faults.slice(0, MOST_PATHS).map(({ path, message }) => `${path}: ${message}`);
  if (faults.length > MOST_PATHS) details.push(`and ${faults.length - MOST_PATHS} more`);
  return new LadingError("invalid-manifest", summary, { details, hint });
}

/** What the server would refuse in an item, as far as that shows without asking it. */
export function localFaults({ target, report }: Context, item: DesiredObject): LadingError[] {
  const { faults, warnings } = checkBody(item);
  for (const warning of warnings)
    report({ type: "warning", place: item.place, message: `${item.ref.kind} ${item.ref.name}: ${warning}` });
  const unsound = isCrd(item.ref) && !isUnmanaged(target, item.ref) ? structuralFaults(item.object) : [];
  if (unsound.length === 0) return faults;
  const hint = "Pin a version with complete schemas, or point `schemas` at upstream's JSON Schema to repair them.";
  return [...faults, errorAbout(item, faultsError("its schema is not structural", unsound, hint))];
}

/** Checks a resource against the CRD that this run brings, which the server cannot do yet. */
export async function schemaFaults({ target }: Context, item: DesiredObject): Promise<LadingError[]> {
  const crd = crdsOf(target).get(groupKindOf(item.ref));
  if (!crd || isUnmanaged(target, crd.ref)) return [];
  const { validateResource } = await import("../../../schema/validate/resource.js");
  const { status: _, ...object } = item.object;
  const { faults } = validateResource(object as DesiredObject["object"], crd.object);
  return faults.length > 0 ? [errorAbout(item, faultsError(`it does not fit ${crd.ref.name}`, faults))] : [];
}
