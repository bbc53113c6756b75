import { groupBy, unique } from "../../base/collections.js";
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

/** The approvals that give each of these consents to its operator, and to no other. */
export function approvalsFor(
  contentID: string,
  needed: readonly { consent: keyof Consents; operator: string }[],
): Approval[] {
  return [...groupBy(needed, ({ consent }) => consent)].map(([consent, group]) => ({
    contentID,
    consent: CONSENTS[consent].approval,
    components: unique(group.map(({ operator }) => operator)),
  }));
}
