import type { ObjectRef, Place } from "../base/errors.js";
import type { Report } from "../base/events.js";
import type { Path } from "../base/json.js";
import type { Hook } from "../manifest/hooks.js";
import type { KindTable } from "../manifest/kinds.js";
import { idOf, type KubeObject, refOf } from "../manifest/object.js";
import type { ReleaseForm } from "../manifest/release-forms.js";
import type { NamedComponent } from "../project/component.js";
import type { InstallSettings } from "../project/settings/settings.js";

export interface RenderedOperator {
  name: string;
  version?: string | undefined;
  needs: string[];
  /** What its chart's upgrade form has for `.Release.Revision`, if it uses that. */
  releaseRevision?: number | undefined;
  settings: InstallSettings;
}

/** One object as it should be in the cluster: substituted, in its namespace, and without Lading's ownership labels. */
export interface RenderedObject {
  /** `idOf(ref)`. */
  id: string;
  ref: ObjectRef;
  /** The name of the operator that owns it. */
  operator: string;
  object: KubeObject;
  place?: Place | undefined;
  /** Only a cluster can tell whether its kind is namespaced, so its namespace is still as written. */
  unresolved?: true | undefined;
  /** It is the Namespace that the operator's `namespace` setting names, and no manifest has it. */
  implied?: true | undefined;
  hook?: Hook | undefined;
  /** Its chart renders it like this only as an install, or only as an upgrade. */
  only?: ReleaseForm | undefined;
  /** Fields whose values are filled in at install time, and are never shown or stored. */
  sensitivePaths?: Path[] | undefined;
  /** Some of those fields hold values that its chart generated, which exist nowhere else. */
  hasGenerated?: true | undefined;
  /** Those of them whose secrets could not be read. They hold the live value, or else a made-up one. */
  unknownPaths?: Path[] | undefined;
}

/** The objects that a project or a revision should have in a cluster. */
export interface Rendering {
  operators: RenderedOperator[];
  /** As a first install applies them. */
  items: RenderedObject[];
  /** What an upgrade applies in place of the items that are only an install's. */
  upgradeItems: RenderedObject[];
  /** Every kind that is known without a cluster. */
  kinds: KindTable;
  /** The operators that ship an object which another one ships too. */
  withSharedObjects: ReadonlySet<string>;
}

/** What one operator's component gives by itself, before it is joined with the others. */
export interface OwnRendering {
  items: RenderedObject[];
  releaseRevision?: RenderedOperator["releaseRevision"];
}

export interface RenderInput {
  components: readonly NamedComponent[];
  /** `"as-written"` leaves every variable in place. */
  substitutions: Readonly<Record<string, string>> | "as-written";
  /** The kinds that other operators define, when only some of a project's operators are rendered. */
  otherKinds?: KindTable | undefined;
  report: Report;
}

/** One step of the pipeline. It changes neither argument, and reads no file, clock or cluster. */
export type Transform = (rendering: Rendering, input: RenderInput) => Rendering;

/** The fields of a `RenderedObject` that follow from its object. */
export function identify(object: KubeObject): Pick<RenderedObject, "id" | "ref" | "object"> {
  const ref = refOf(object);
  return { id: idOf(ref), ref, object };
}

/** The objects as an upgrade applies them. */
export function upgradedItems<Item extends RenderedObject>(both: { items: Item[]; upgradeItems: Item[] }): Item[] {
  return [...both.items.filter(({ only }) => !only), ...both.upgradeItems];
}
