import { groupBy, unique } from "../../base/collections.js";
import type { Consents, Requirement } from "../../install/policy/consents.js";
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

/** The narrowest approvals that meet these requirements and orphan these operators' objects. */
export function approvalsFor(
  contentID: string,
  requirements: readonly Requirement[],
  orphaned: readonly string[] = [],
): Approval[] {
  const needed = [...requirements, ...orphaned.map((operator) => ({ consent: "orphan" as const, operator }))];
  return [...groupBy(needed, ({ consent }) => consent)].map(([consent, group]) => ({
    contentID,
    consent: CONSENTS[consent].approval,
    components: unique(group.map(({ operator }) => operator)),
  }));
}
