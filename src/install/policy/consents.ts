import { unique } from "../../base/collections.js";

/** Every consent: its key in options and JSON, its flag, and its name in a Stack's `spec.approvals`. */
export const CONSENTS = {
  adopt: { flag: "--adopt", approval: "Adopt", help: "take over objects that another tool made" },
  forceConflicts: { flag: "--force-conflicts", approval: "ForceConflicts", help: "take fields from other managers" },
  allowBreaking: {
    flag: "--allow-breaking",
    approval: "AllowBreaking",
    help: "make a change that breaks live resources, replaces an object or goes back a version",
  },
  deleteData: { flag: "--delete-data", approval: "DeleteData", help: "also delete what holds users' data" },
  orphan: { flag: "--orphan", approval: "Orphan", help: "stop managing the objects, and delete none" },
  noHooks: { flag: "--no-hooks", approval: "NoHooks", help: "skip the hooks of charts" },
} as const satisfies Record<keyof Consents, { flag: string; approval: string; help: string }>;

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
  /** Delete what holds users' data, as far as the plan shows it. */
  deleteData?: Consent;
}

/** The consents that every change takes. */
export interface ChangeConsents extends RiskConsents {
  /** Skip the chart hooks that are due. A later run does not make up for them. */
  noHooks?: Consent;
}

export interface Consents extends ChangeConsents {
  /** Let go of objects instead of deleting them. */
  orphan?: Consent;
}

export const CHANGE_CONSENTS = Object.keys(CONSENTS).filter((key) => key !== "orphan") as (keyof ChangeConsents)[];

/** One reason why a plan needs a consent. */
export interface Requirement {
  consent: keyof RiskConsents;
  operator: string;
  reason: string;
  granted: boolean;
  /** The risk is a hook's, so it is also gone if the operator's hooks are skipped. */
  isAboutHook?: true;
  /** For a breaking change of a CRD: the first hundred live resources that it touches. */
  touches?: string[] | undefined;
}

/** A requirement before it is compared with the consents. */
export interface Risk extends Omit<Requirement, "granted"> {
  /** With `deleteData`: what is lost. */
  losses?: readonly string[];
}

/** Picks the consents out of a larger set of options. */
export function pickConsents(options: ChangeConsents): ChangeConsents {
  return Object.fromEntries(CHANGE_CONSENTS.map((key) => [key, options[key]]));
}

export function allows(consents: Consents, name: keyof Consents, operator: string): boolean {
  const consent = consents[name];
  return typeof consent === "object" ? consent.includes(operator) : consent === true;
}

/** The flag that gives a consent to the operators of these risks, and to no others. */
export function flagFor(consent: keyof ChangeConsents, risks: readonly Pick<Risk, "operator">[]): string {
  return `${CONSENTS[consent].flag}=${unique(risks.map(({ operator }) => operator)).join(",")}`;
}
