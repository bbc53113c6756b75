import { groupBy, unique } from "../../base/collections.js";
import { LadingError } from "../../base/errors.js";

/** `true` for every operator, or the operators that it is limited to. */
export type Consent = boolean | readonly string[] | undefined;

/** Each risk has a consent of its own. */
export interface RiskConsents {
  /** Take over objects that another tool made. */
  adopt?: Consent;
  /** Take fields from other managers. */
  forceConflicts?: Consent;
  /** Make a change that breaks live resources, replaces an object with state, or goes back a version. */
  allowBreaking?: Consent;
  /** Delete what holds users' data. */
  deleteData?: Consent;
}

export interface Consents extends RiskConsents {
  /** Let go of objects instead of deleting them. */
  orphan?: Consent;
}

export const FLAGS = {
  adopt: "--adopt",
  forceConflicts: "--force-conflicts",
  allowBreaking: "--allow-breaking",
  deleteData: "--delete-data",
} as const satisfies Record<keyof RiskConsents, string>;

/** One reason why a plan needs a consent. */
export interface Requirement {
  consent: keyof RiskConsents;
  operator: string;
  reason: string;
  granted: boolean;
}

export function allows(consents: Consents, name: keyof Consents, operator: string): boolean {
  const consent = consents[name];
  return typeof consent === "object" ? consent.includes(operator) : consent === true;
}

export function requirement(
  consents: Consents,
  consent: keyof RiskConsents,
  operator: string,
  reason: string,
): Requirement {
  return { consent, operator, reason, granted: allows(consents, consent, operator) };
}

/** The flag that meets these requirements, which are all for one consent, and no more. */
export function flagFor(consent: keyof RiskConsents, requirements: readonly Pick<Requirement, "operator">[]): string {
  return `${FLAGS[consent]}=${unique(requirements.map(({ operator }) => operator)).join(",")}`;
}

const MOST_REASONS = 10;

export function consentError(missing: readonly Requirement[]): LadingError {
  const groups = [...groupBy(missing, ({ consent }) => consent)];
  const details = groups.flatMap(([consent, group]) => [
    ...group.slice(0, MOST_REASONS).map(({ operator, reason }) => `${operator}: ${reason} (${FLAGS[consent]})`),
    ...(group.length > MOST_REASONS ? [`and ${group.length - MOST_REASONS} more (${FLAGS[consent]})`] : []),
  ]);
  return new LadingError("consent-needed", "this needs your consent", {
    details,
    hint: `If that is what you want, run it again with ${groups.map((group) => flagFor(...group)).join(" ")}.`,
  });
}
