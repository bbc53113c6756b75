import { LadingError } from "../../../base/errors.js";
import { formatPath, isRecord, listAt, recordAt, valueAt } from "../../../base/json.js";
import { groupKindOf, isCrd, isSecret } from "../../../manifest/object.js";
import { containerPaths } from "../../../manifest/workloads.js";
import { structuralFaults } from "../../../schema/structural.js";
import { repeatedIn, variableName } from "../../apply/repeated-variables.js";
import { crdsOf, isUnmanaged } from "../../crds.js";
import type { Connection, DesiredObject, DesiredState } from "../../model.js";
import { errorAbout } from "../../object-errors.js";

type Output = Pick<Connection, "report" | "redact">;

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
export function localFaults(output: Output, desired: DesiredState, item: DesiredObject): LadingError[] {
  const { faults, warnings } = checkBody(item);
  for (const warning of warnings)
    output.report({ type: "warning", place: item.place, message: `${item.ref.kind} ${item.ref.name}: ${warning}` });
  const unsound = isCrd(item.ref) && !isUnmanaged(desired, item.ref) ? structuralFaults(item.object) : [];
  if (unsound.length === 0) return faults;
  const hint = "Pin a version with complete schemas, or point `schemas` at upstream's JSON Schema to repair them.";
  return [...faults, errorAbout(output, item, faultsError("its schema is not structural", unsound, hint))];
}

/** Checks a resource against the CRD that this run brings, which the server cannot do yet. */
export async function schemaFaults(output: Output, desired: DesiredState, item: DesiredObject): Promise<LadingError[]> {
  const crd = crdsOf(desired).get(groupKindOf(item.ref));
  if (!crd || isUnmanaged(desired, crd.ref)) return [];
  const { validateResource } = await import("../../../schema/validate/resource.js");
  const { status: _, ...object } = item.object;
  const { faults } = validateResource(object as DesiredObject["object"], crd.object);
  return faults.length > 0 ? [errorAbout(output, item, faultsError(`it does not fit ${crd.ref.name}`, faults))] : [];
}

/** What is wrong with an object's keys and values in ways that can be seen without a server. */
function checkBody({ object, ref, place }: DesiredObject): { faults: LadingError[]; warnings: string[] } {
  const fault = (cause: string, hint: string) =>
    new LadingError("invalid-manifest", cause, { place, object: ref, hint });
  const containers = containerPaths(object);
  const portLists =
    groupKindOf(object) === "Service" ? [["spec", "ports"]] : containers.map((path) => [...path, "ports"]);
  const portOf = (port: unknown) =>
    `${valueAt(port, "containerPort") ?? valueAt(port, "port")}/${valueAt(port, "protocol") ?? "TCP"}`;
  const faults = portLists.flatMap((path) =>
    repeatedIn(listAt(object, ...path), portOf).map((index) =>
      fault(
        `${formatPath(path)} has port ${portOf(valueAt(object, ...path, index))} twice`,
        "Remove one with `patches`.",
      ),
    ),
  );
  for (const field of object.apiVersion === "v1" ? ["data", "stringData", "binaryData"] : []) {
    if (!isRecord(object[field] ?? {})) faults.push(fault(`${field} is not a map`, "Write it as `key: value` lines."));
  }
  for (const field of isSecret(object) ? ["data", "stringData"] : []) {
    for (const [key, value] of Object.entries(recordAt(object, field))) {
      if (typeof (value ?? "") !== "string")
        faults.push(fault(`${formatPath([field, key])} is not text`, "Put quotes around it."));
    }
  }
  const warnings = containers.flatMap((path) => {
    const env = listAt(object, ...path, "env");
    return repeatedIn(env, variableName).map(
      (i) => `${formatPath(path)} sets ${variableName(env[i])} twice; the last is kept`,
    );
  });
  return { faults, warnings };
}
