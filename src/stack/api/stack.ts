import { createHash } from "node:crypto";
import { LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import type { Connection, Owner } from "../../install/model.js";
import { MANAGER_PREFIX } from "../../install/ownership.js";
import type { CONSENTS, Consents } from "../../install/policy/consents.js";
import { tolerate } from "../../kube/api-error.js";
import type { Cluster } from "../../kube/cluster.js";
import { Discovery } from "../../kube/discovery.js";
import { type Address, getObject, type ResourceType } from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import type { Redactor } from "../../values/redactor.js";
import type { SecretReader } from "../../values/secrets/reader.js";

export const STACKS: ResourceType = {
  apiVersion: "lading.dev/v1alpha1",
  kind: "Stack",
  plural: "stacks",
  namespaced: false,
};

/** On everything in the system namespace that belongs to one Stack. */
export const STACK_LABEL = "lading.dev/stack";

export type ComponentSpec = { name?: string | undefined; needs?: string[] | undefined } & (
  | { type: "Image"; image: { ref: string; profile: string } }
  | { type: "Stored"; stored: { digest: string } }
);

/** The fields of a spec that decide what is rendered. A revision has a copy of them. */
export interface RevisionInputs {
  components?: ComponentSpec[] | undefined;
  manifestSubstitutions?: { key: string; value: string }[] | undefined;
  unmanagedCustomResourceDefinitions?: string[] | undefined;
}

export interface Approval {
  contentID: string;
  consent: (typeof CONSENTS)[keyof Consents]["approval"];
  /** Without it, every component. */
  components?: string[] | undefined;
}

export interface StackSpec extends RevisionInputs {
  environment?: string | undefined;
  paused?: boolean | undefined;
  driftPolicy?: "Repair" | "Report" | undefined;
  deletionPolicy?: "Orphan" | "Delete" | undefined;
  approvals?: Approval[] | undefined;
  decryption?: { secretRef: { name: string; namespace?: string | undefined } } | undefined;
  imagePullSecrets?: { name: string }[] | undefined;
}

/** Who made a revision, from what and why. */
export interface Audit {
  /** The API server's name for the user who ran the CLI. */
  user?: string | undefined;
  /** For a spec that the CLI did not write, as when Argo CD or Flux delivers it: the writer's field manager. */
  manager?: string | undefined;
  /** The git commit that was checked out. */
  commit?: string | undefined;
  /** Whether the project's folder differed from that commit. */
  dirty?: boolean | undefined;
  message?: string | undefined;
}

export interface Revision extends RevisionInputs {
  name: string;
  revision: number;
  contentID: string;
  /** The digest of the stored index of its rendered objects. */
  index?: string | undefined;
  created?: string | undefined;
  /** The revision that this one went back to. */
  rollbackTo?: number | undefined;
  /** If only some components went back: the revision that each went to. */
  rollbacks?: { component: string; revision: number }[] | undefined;
  audit?: (Audit & { approvals?: Omit<Approval, "contentID">[] | undefined }) | undefined;
}

export interface StackCondition {
  type: "Ready" | "Reconciling" | "Stalled" | "Healthy";
  status: "True" | "False";
  reason: string;
  message: string;
  observedGeneration?: number | undefined;
  lastTransitionTime: string;
}

export interface StackStatus {
  revisions?: Revision[];
  desiredRevision?: string | undefined;
  currentRevision?: string | undefined;
  observedRevisionGeneration?: number | undefined;
  observedGeneration?: number;
  conditions?: StackCondition[];
}

export interface Stack extends KubeObject {
  spec?: StackSpec;
  status?: StackStatus;
}

/** One Stack in one cluster, for one command or one pass of the controller. */
export interface StackContext {
  cluster: Cluster;
  name: string;
  signal: AbortSignal;
  report: Report;
  /** Collects secret values as they are resolved. `report` already masks them. */
  redactor: Redactor;
  /** Without it, each plan reads the secrets anew, with the user's own keys. A rehearsal reads none. */
  secrets?: SecretReader | "made-up" | undefined;
}

export const stackAddress = (name: string, subresource?: "status"): Address => ({ type: STACKS, name, subresource });

/** The Stack, or `undefined` if it or its CRD does not exist. */
export async function readStack({
  cluster,
  name,
  signal,
}: Pick<StackContext, "cluster" | "name" | "signal">): Promise<Stack | undefined> {
  return (await getObject(cluster, stackAddress(name), { signal }).catch(tolerate("not-served"))) as Stack | undefined;
}

export async function requireStack(context: StackContext): Promise<Stack> {
  const stack = await readStack(context);
  if (stack) return stack;
  throw new LadingError("no-stack", `the cluster ${context.cluster.name} has no Stack named ${context.name}`, {
    hint: "`lading apply` makes it.",
  });
}

/** The field manager of a Stack's objects, and its ApplySet id as KEP-3659 derives it. */
export function ownerOf(name: string): Owner {
  const hash = createHash("sha256").update(`${name}..Stack.lading.dev`).digest("base64url");
  return { manager: MANAGER_PREFIX + name, applySet: `applyset-${hash}-v1` };
}

export function connectionOf({ cluster, name, signal, report, redactor }: StackContext): Connection {
  return {
    cluster,
    discovery: new Discovery(cluster, signal),
    owner: ownerOf(name),
    signal,
    report,
    redact: redactor.text,
  };
}

/** The field manager of the Stack's spec and of Lading's other records. */
export const RECORDS_MANAGER = "lading";

function revisionNamed(stack: Stack | undefined, name: string | undefined): Revision | undefined {
  return stack?.status?.revisions?.find((revision) => revision.name === name);
}

export const desiredRevision = (stack: Stack | undefined) => revisionNamed(stack, stack?.status?.desiredRevision);
export const currentRevision = (stack: Stack | undefined) => revisionNamed(stack, stack?.status?.currentRevision);

/** Whether the revision step has seen the spec as it is now. */
export function isObserved({ metadata, status }: Stack): boolean {
  // An observed generation above the object's own comes from a restored backup: see `raiseGeneration`.
  return status?.observedRevisionGeneration === (metadata.generation ?? 1);
}

/** Whether the latest change of the spec is in force. */
export function isInForce(stack: Stack): boolean {
  return isObserved(stack) && stack.status?.currentRevision === stack.status?.desiredRevision;
}

export function conditionOf(stack: Stack | undefined, type: StackCondition["type"]): StackCondition | undefined {
  return stack?.status?.conditions?.find((condition) => condition.type === type);
}

export function inputsOf({
  components,
  manifestSubstitutions,
  unmanagedCustomResourceDefinitions,
}: RevisionInputs = {}): RevisionInputs {
  return { components, manifestSubstitutions, unmanagedCustomResourceDefinitions };
}

export const componentName = (component: ComponentSpec, index: number) => component.name ?? `component-${index + 1}`;

export function substitutionsOf({ manifestSubstitutions = [] }: RevisionInputs = {}): Record<string, string> {
  return Object.fromEntries(manifestSubstitutions.map(({ key, value }) => [key, value]));
}
