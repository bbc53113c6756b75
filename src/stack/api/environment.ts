import { LadingError } from "../../base/errors.js";
import type { Stack } from "./stack.js";

// A Stack records its environment, so that one environment's pins never reach another's cluster.

const describe = (name: string | undefined) => (name === undefined ? "no environment" : `the environment ${name}`);
const flagOf = (name: string | undefined) => (name === undefined ? "without --env" : `with --env ${name}`);

export function assertEnvironment(stack: Stack | undefined, environment: string | undefined): void {
  const recorded = stack?.spec?.environment;
  if (!stack || recorded === environment) return;
  const cause = `the Stack ${stack.metadata.name} in this cluster is for ${describe(recorded)}, and this run is for ${describe(environment)}`;
  throw new LadingError("wrong-environment", cause, {
    hint: `Check the context, or run it ${flagOf(recorded)}. If the cluster has changed its role, edit the Stack's spec.environment.`,
  });
}

/** The Stack object that a record was last written for. Records of the first release have none. */
export interface StackOrigin {
  uid: string | undefined;
  environment?: string | undefined;
}

export const stackOriginOf = ({ metadata, spec }: Stack): StackOrigin => ({
  uid: metadata.uid,
  environment: spec?.environment,
});

/** The objects outlive a deleted Stack, and must not be pruned by the pins of another environment. */
export function assertSameOrigin(
  name: string,
  stack: Stack | undefined,
  origin: StackOrigin | undefined,
  environment: string | undefined,
): void {
  if (!origin || origin.environment === environment || (stack && origin.uid === stack.metadata.uid)) return;
  const cause = `the Stack ${name} was deleted, but its objects are still installed for ${describe(origin.environment)}, and this is for ${describe(environment)}`;
  throw new LadingError("wrong-environment", cause, {
    hint: `Check the context. If the cluster has changed its role, apply once ${flagOf(origin.environment)}, and then edit the Stack's spec.environment.`,
  });
}
