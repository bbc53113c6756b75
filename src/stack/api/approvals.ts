import { groupBy, unique } from "../../base/collections.js";
import type { InstallPlan } from "../../install/plan/model.js";
import type { Consents } from "../../install/policy/consents.js";
import { CONSENTS } from "../../install/policy/consents.js";
import type { Approval, Stack } from "./stack.js";

/** The consents that a Stack's spec gives for this content. */
export function consentsIn(stack: Stack | undefined, contentID: string): Consents {
  const approvals = stack?.spec?.approvals?.filter((approval) => approval.contentID === contentID) ?? [];
  const given = Object.entries(CONSENTS).flatMap(([name, { approval: consent }]) => {
    const own = approvals.filter((approval) => approval.consent === consent);
    return own.length === 0
      ? []
      : [[name, own.some(({ components }) => !components) || own.flatMap(({ components = [] }) => components)]];
  });
  return Object.fromEntries(given);
}

export interface UsedConsent {
  consent: keyof Consents;
  operator: string;
}

/** The consents without which this plan would be refused, or would run hooks. */
export function consentsUsedBy({ requirements, skippedHooks }: InstallPlan): UsedConsent[] {
  const skips = skippedHooks.map(({ operator }) => ({ consent: "noHooks" as const, operator }));
  return [...requirements.filter(({ granted }) => granted), ...skips];
}

/** The approvals that give each of these consents to its operator, and to no other. */
export function approvalsFor(contentID: string, needed: readonly UsedConsent[]): Approval[] {
  return [...groupBy(needed, ({ consent }) => consent)].map(([consent, group]) => ({
    contentID,
    consent: CONSENTS[consent].approval,
    components: unique(group.map(({ operator }) => operator)),
  }));
}
