import { cached } from "../../base/collections.js";
import type { ChartLookup } from "../../install/model.js";
import { hookOf } from "../../manifest/hooks.js";
import type { KubeObject } from "../../manifest/object.js";
import { isCrd, refOf } from "../../manifest/object.js";
import type { Component } from "../../project/component.js";
import type { Revision, StackContext } from "../api/stack.js";
import { ifContentMissing } from "./content/chunks.js";
import { componentFrom } from "./content/component-blobs.js";
import type { RevisionContent } from "./revision/load.js";
import { loadIndex } from "./revision/load.js";

/** The vendored file that holds a chart's `crds/` folder. */
const CRDS_FILE = /^\d+-crds\.yaml$/;

/** Reads from the operators' components what their rendered objects do not say. `load` gives nothing for a lost one. */
export function chartFilesOf(load: (operator: string) => Promise<Component | undefined>): ChartLookup {
  const components = new Map<string, Promise<Component | undefined>>();
  async function objectsIn(name: string, isCrdsFile: boolean): Promise<KubeObject[]> {
    const content = await cached(components, name, () => load(name));
    if (!content?.hooks) return [];
    const manifests = content.manifests.filter((file) => CRDS_FILE.test(file.name) === isCrdsFile);
    // Imported here, since most runs never get this far.
    const { parseAsWritten } = await import("../../render/transforms/substitute.js");
    return parseAsWritten({ name, needs: [], content: { ...content, manifests } }).map(({ object }) => object);
  }
  return {
    crdsFolderOf: async (name) => new Set((await objectsIn(name, true)).filter(isCrd).map((crd) => refOf(crd).name)),
    hooksOf: async (name) => (await objectsIn(name, false)).filter(hookOf).map(refOf),
  };
}

/**
 * An operator's component: the one in `content`, or for a removed operator, that of the newest revision that has it.
 */
export async function findComponent(
  context: StackContext,
  { entries, blobs }: RevisionContent,
  revisions: readonly Revision[],
  operator: string,
): Promise<Component | undefined> {
  const isIt = ({ name }: { name: string }) => name === operator;
  let entry = entries.find(isIt);
  for (const revision of revisions.toReversed())
    entry ??= (await loadIndex(context, revision).catch(ifContentMissing))?.find(isIt);
  if (!entry) return undefined;
  return componentFrom(context, blobs, entry.component, operator).catch(ifContentMissing);
}
