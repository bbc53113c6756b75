import { mapLimited } from "../../base/async/concurrency.js";
import { unlessEmpty } from "../../base/collections.js";
import { codeOf, LadingError } from "../../base/errors.js";
import { sameJson, textAt } from "../../base/json.js";
import { SYSTEM_NAMESPACE } from "../../install/ownership.js";
import { getObject } from "../../kube/resources.js";
import type { NamedComponent } from "../../project/component.js";
import {
  type ComponentSpec,
  componentName,
  currentRevision,
  desiredRevision,
  inputsOf,
  type RevisionInputs,
  type Stack,
  type StackContext,
} from "../api/stack.js";
import { ifContentMissing, secretAddress } from "./content/chunks.js";
import { blobOfComponent, loadStoredComponent } from "./content/component-blobs.js";
import { loadIndex, loadRevision, type RevisionContent } from "./revision/load.js";
import { renderRevision } from "./revision/render.js";
import { findStoredRenders } from "./revision/stored-renders.js";

/** A component of a spec, with its content if that is already loaded. */
export interface ListedComponent {
  spec: ComponentSpec;
  content?: NamedComponent | undefined;
}

/** A component from outside the cluster, which will be stored in it. */
export function storedComponent(content: NamedComponent): ListedComponent {
  const needs = unlessEmpty(content.needs);
  return {
    spec: { name: content.name, type: "Stored", stored: { digest: blobOfComponent(content.content).digest }, needs },
    content,
  };
}

export function componentsOf({ components = [] }: RevisionInputs = {}): ListedComponent[] {
  return components.map((spec, index) => ({ spec: { ...spec, name: componentName(spec, index) } }));
}

/** The digest under which a component is in the cluster. An artifact is there once a revision has used it. */
export async function storedDigest(
  context: StackContext,
  stack: Stack | undefined,
  spec: ComponentSpec,
): Promise<string | undefined> {
  if (spec.type === "Stored") return spec.stored.digest;
  for (const revision of stack?.status?.revisions?.toReversed() ?? []) {
    const at =
      revision.components?.findIndex((other) => other.type === "Image" && sameJson(other.image, spec.image)) ?? -1;
    const index = at === -1 ? undefined : await loadIndex(context, revision).catch(ifContentMissing);
    if (index) return index[at]?.component;
  }
  return undefined;
}

export async function pullSecrets({ cluster, signal }: StackContext, stack: Stack | undefined): Promise<string[]> {
  const configs = (stack?.spec?.imagePullSecrets ?? []).map(async ({ name }) => {
    const config = textAt(await getObject(cluster, secretAddress(name), { signal }), "data", ".dockerconfigjson");
    if (config) return Buffer.from(config, "base64").toString();
    throw new LadingError(
      "missing-pull-secret",
      `there is no Secret ${SYSTEM_NAMESPACE}/${name} with a .dockerconfigjson`,
    );
  });
  return Promise.all(configs);
}

export async function loadSpecComponent(
  context: StackContext,
  stack: Stack | undefined,
  { spec, content }: ListedComponent,
): Promise<NamedComponent> {
  if (content) return content;
  const named = { name: spec.name ?? "", needs: spec.needs ?? [] };
  try {
    const digest = await storedDigest(context, stack, spec);
    if (digest) return { ...named, content: await loadStoredComponent(context, digest) };
  } catch (error) {
    if (spec.type === "Stored" || codeOf(error) !== "missing-content") throw error;
  }
  const { pullComponent } = await import("../../sources/artifact.js");
  const { image } = spec as Extract<ComponentSpec, { type: "Image" }>;
  return {
    ...named,
    content: await pullComponent(image, { dockerConfigs: await pullSecrets(context, stack), signal: context.signal }),
  };
}

export const loadSpecComponents = (
  context: StackContext,
  stack: Stack | undefined,
  listed: readonly ListedComponent[],
) => mapLimited(listed, 8, (component) => loadSpecComponent(context, stack, component));

/** What these inputs install. Those of the desired revision need no rendering: its objects are stored. */
export async function renderInputs(
  context: StackContext,
  stack: Stack | undefined,
  inputs: RevisionInputs,
  listed = componentsOf(inputs),
): Promise<RevisionContent> {
  const names = listed.map(({ spec }) => spec.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw new LadingError("invalid-stack", `two components are named ${twice}`);
  const desired = desiredRevision(stack);
  try {
    if (desired && sameJson(inputsOf(desired), inputsOf(inputs))) return await loadRevision(context, desired);
    // Throws if a newer release wrote the desired revision, which this one must not replace.
    if (desired) await loadIndex(context, desired);
  } catch (error) {
    if (codeOf(error) !== "missing-content") throw error;
  }
  return renderComponentsOf(context, stack, inputs, listed);
}

export async function renderComponentsOf(
  context: StackContext,
  stack: Stack | undefined,
  inputs: RevisionInputs,
  listed: readonly ListedComponent[],
): Promise<RevisionContent> {
  const components = await loadSpecComponents(context, stack, listed);
  // Not the desired revision: objects that have yet to be applied may fail, and only rendered ones know their files.
  const stored = await findStoredRenders(context, currentRevision(stack), components, inputs);
  return renderRevision(components, inputs, context.report, stored);
}
