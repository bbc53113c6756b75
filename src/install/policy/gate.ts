import { groupBy, sortBy } from "../../base/collections.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { DesiredObject, InstallRequest } from "../model.js";
import type { Requirement, Risk } from "./consents.js";
import { allows, CONSENTS, flagFor } from "./consents.js";

const MOST_REASONS = 10;

/** Makes the error for a plan that lacks consents. The CLI asks for flags, and the controller for approvals. */
export type ExplainRefusal = (missing: readonly Requirement[]) => LadingError;

type Given = Pick<InstallRequest, "consents" | "shownLosses">;

export function isGranted({ consents, shownLosses }: Given, { consent, operator, losses = [] }: Risk): boolean {
  return allows(consents, consent, operator) && losses.every((loss) => shownLosses?.has(loss) ?? true);
}

export function requirementsFor(given: Given, risks: readonly Risk[]): Requirement[] {
  return sortBy(risks, ({ reason }) => reason).map((risk) => {
    const { losses: _, ...requirement } = risk;
    return { ...requirement, granted: isGranted(given, risk) };
  });
}

export function adoptionRisk({ operator, ref }: Pick<DesiredObject, "operator" | "ref">): Risk {
  return { consent: "adopt", operator, reason: `${describeObject(ref)} exists, and is not this Stack's` };
}

/** The first few requirements as lines. `suffix` ends each line. */
export function listReasons(requirements: readonly Requirement[], suffix = ""): string[] {
  const lines = requirements
    .slice(0, MOST_REASONS)
    .map(({ operator, reason }) => (/^[\w-]*/.exec(reason)?.[0] === operator ? reason : `${operator}: ${reason}`));
  const rest = requirements.length - lines.length;
  return [...lines, ...(rest > 0 ? [`and ${rest} more`] : [])].map((line) => line + suffix);
}

/** The flag that meets a requirement, or the two of which either does. */
export function flagsFor({ consent, isAboutHook }: Requirement): string {
  return `${CONSENTS[consent].flag}${isAboutHook ? ` or ${CONSENTS.noHooks.flag}` : ""}`;
}

const askForFlags: ExplainRefusal = (missing) => {
  const groups = [...groupBy(missing, ({ consent }) => consent)];
  const ofHooks = missing.filter(({ isAboutHook }) => isAboutHook);
  const wayAround = ofHooks.length > 0 ? ` To skip the hooks instead, use ${flagFor("noHooks", ofHooks)}.` : "";
  return new LadingError("consent-needed", "this needs your consent", {
    details: [...groupBy(missing, flagsFor)].flatMap(([flags, group]) => listReasons(group, ` (${flags})`)),
    hint: `If that is what you want, run it again with ${groups.map((group) => flagFor(...group)).join(" ")}.${wayAround}`,
  });
};

/** Throws unless the plan is free of faults. No consent overrides one. */
export function assertNoFaults({ faults }: { faults: readonly LadingError[] }): void {
  const [first] = faults;
  if (!first) return;
  if (faults.length === 1) throw first;
  const code = faults.every((fault) => fault.code === first.code) ? first.code : "refused";
  throw new LadingError(code, `${plural(faults.length, "fault")} stand in the way, and nothing was written`, {
    details: faults.map(({ message }) => message).sort(),
    hint: first.hint,
  });
}

/** The gate that every plan passes before its first write, and every risk that is only found during a run. */
export function assertApplicable(
  { faults = [], requirements }: { faults?: readonly LadingError[]; requirements: readonly Requirement[] },
  explain: ExplainRefusal = askForFlags,
): void {
  assertNoFaults({ faults });
  const missing = requirements.filter(({ granted }) => !granted);
  if (missing.length > 0) throw explain(missing);
}
