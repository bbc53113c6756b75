import { HEADER } from "./text.js";

/** `common.ts`: what every kind has. It is generated too, so that generated code imports no package. */
export const COMMON = `${HEADER}
/** Tells the client how to address a kind, and what is written and read. */
export interface Descriptor<Written, Live, Namespaced extends boolean, Subresource extends string> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: Namespaced;
  readonly subresources: readonly Subresource[];
  /** For the compiler only: it is never set. */
  readonly types?: { written: Written; live: Live };
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: "Apply" | "Update";
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: { [key: string]: unknown };
}

/** The metadata that may be written. */
export interface Metadata {
  name?: string;
  /** Without \`name\`, the server makes one that starts with this. */
  generateName?: string;
  namespace?: string;
  labels?: { [key: string]: string };
  annotations?: { [key: string]: string };
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  /** The write fails if the object has changed since it had this version. */
  resourceVersion?: string;
  /** Ignored when written. Many tools write \`null\`. */
  creationTimestamp?: string | null;
}

/** The metadata of a kind that has no namespace. */
export interface ClusterMetadata extends Metadata {
  namespace?: never;
}

interface StoredMetadata extends Metadata {
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  managedFields?: ManagedFieldsEntry[];
}

/** Metadata as the server returns it. */
export interface LiveMetadata extends StoredMetadata {
  namespace: string;
}

export interface LiveClusterMetadata extends StoredMetadata {
  namespace?: never;
}
`;
