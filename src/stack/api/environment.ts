import { LadingError } from "../../base/errors.js";
import type { Stack } from "./stack.js";

// A Stack records its environment, so that one environment's pins never reach another's cluster.

export const describeEnvironment = (name: string | undefined) =>
  name === undefined ? "no environment" : `the environment ${name}`;
export const environmentFlag = (name: string | undefined) =>
  name === undefined ? "without --env" : `with --env ${name}`;

export function assertEnvironment(stack: Stack | undefined, environment: string | undefined): void {
  const recorded = stack?.spec?.environment;
  if (!stack || recorded === environment) return;
  const cause = `the Stack ${stack.metadata.name} in this cluster is for ${describeEnvironment(recorded)}, and this run is for ${describeEnvironment(environment)}`;
  throw new LadingError("wrong-environment", cause, {
    hint: `Check the context, or run it ${environmentFlag(recorded)}. If the cluster has changed its role, edit the Stack's spec.environment.`,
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
