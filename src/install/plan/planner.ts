import type { LadingError } from "../../base/errors.js";
import type { Session, Step } from "../model.js";
import { type Requirement, type RiskConsents, requirement } from "../policy/consents.js";
import type { Prefetch } from "./prefetch.js";

/** A session, and what planning has found so far. */
export interface Planner extends Session {
  /** Also dry-runs new CRDs. */
  thorough: boolean;
  survey: Prefetch;
  /** By the item's id. */
  steps: Map<string, Step>;
  requirements: Requirement[];
  faults: LadingError[];
  /** The uids of those that own data of a kind in a namespace, read once. */
  owners: Map<string, Promise<Set<string>>>;
  require(consent: keyof RiskConsents, operator: string, reason: string): void;
  warn(message: string): void;
}

export function createPlanner(session: Session, thorough = false, survey: Prefetch = new Map()): Planner {
  const requirements: Requirement[] = [];
  return {
    ...session,
    thorough,
    survey,
    steps: new Map(),
    requirements,
    faults: [],
    owners: new Map(),
    require: (consent, operator, reason) => requirements.push(requirement(session.consents, consent, operator, reason)),
    warn: (message) => session.report({ type: "warning", message }),
  };
}
