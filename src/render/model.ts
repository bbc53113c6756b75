import type { ObjectRef, Place } from "../base/errors.js";
import type { Path } from "../base/json.js";
import type { Hook } from "../manifest/hooks.js";
import type { KindTable } from "../manifest/kinds.js";
import type { KubeObject } from "../manifest/object.js";
import type { Selector } from "../manifest/selector.js";

/** Fields that are left to whoever else sets them, in the objects that the selector picks. */
export interface IgnoredFields extends Selector {
  fields: string[];
}

export interface RenderedOperator {
  name: string;
  version?: string | undefined;
  needs: string[];
  settings: { namespace: string; ignoreFields: IgnoredFields[] };
  namespace: string;
  ignoreFields: IgnoredFields[];
}

/** One object as it should be in the cluster: substituted, in its namespace, and without ownership marks. */
export interface RenderedObject {
  /** `idOf(ref)`. */
  id: string;
  ref: ObjectRef;
  operator: string;
  object: KubeObject;
  place?: Place | undefined;
  /** Nothing says whether its kind has a namespace, so it stands as written until a cluster does. */
  unresolved?: true | undefined;
  /** The operator's `namespace`, which its manifests do not make. */
  implied?: true | undefined;
  hook?: Hook | undefined;
  /** Fields that are made at install time, and are never shown or stored. */
  sensitivePaths?: Path[] | undefined;
}

/** Everything that a project or a revision wants in a cluster. Each identity is in it once. */
export interface Rendering {
  operators: RenderedOperator[];
  items: RenderedObject[];
  /** Every kind that is known without a cluster. */
  kinds: KindTable;
}
