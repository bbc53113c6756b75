import { LadingError } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { LIMITS } from "../base/limits.js";
import { hookOf, isTestHook } from "../manifest/hooks.js";
import { BUILTIN_KINDS, type KindTable, kindsDefinedBy, withScope } from "../manifest/kinds.js";
import { type Document, groupKindOf, idOf, isCrd, refOf } from "../manifest/object.js";
import { readManifests } from "../manifest/read.js";
import {
  parseKeepingExpressions,
  substitutingParser,
  substitutionError,
  type UnresolvedExpression,
} from "../manifest/substitute.js";
import type { NamedComponent } from "../project/component.js";
import { schemaFiller } from "../schema/repair/fill.js";
import { repairCrd } from "../schema/repair/repair.js";
import { mergeDuplicates } from "./transforms/merge-duplicates.js";
import type { RenderedObject, Rendering } from "./model.js";

/** The objects of a component in upstream's order, as written: nothing is substituted, scoped or merged. */
export function readComponent(component: NamedComponent): Document[] {
  return readParts(component, component.content.substitute && parseKeepingExpressions);
}

function readParts({ name, folder = name, content }: NamedComponent, parse: Parameters<typeof readManifests>[2]) {
  return content.manifests.flatMap((part) => readManifests(part.text, `${folder}/${part.name}`, parse));
}

export interface RenderOptions {
  /** `"as-written"` leaves every placeholder in place. */
  substitutions: Readonly<Record<string, string>> | "as-written";
  /** Kinds that operators beside the rendered ones define. */
  otherKinds?: KindTable | undefined;
  report?: Report | undefined;
}

/** Turns components into the objects that a cluster should hold. It depends on nothing but its arguments. */
export function renderComponents(components: readonly NamedComponent[], options: RenderOptions): Rendering {
  const variables = options.substitutions !== "as-written" && new Map(Object.entries(options.substitutions));
  const gaps: UnresolvedExpression[] = [];
  const read = components.map((component) => {
    const { substitute } = component.content;
    const parse = substitute && (variables ? substitutingParser(variables, substitute, gaps) : parseKeepingExpressions);
    return { component, documents: withRepairs(component, readParts(component, parse), options.report ?? silent) };
  });
  if (gaps.length > 0) throw substitutionError(gaps);

  const kinds: KindTable = new Map([
    ...BUILTIN_KINDS,
    ...components.flatMap(({ content }) => Object.entries(content.kinds ?? {})),
    ...(options.otherKinds ?? []),
    ...kindsDefinedBy(read.flatMap(({ documents }) => documents.map(({ object }) => object))),
  ]);
  const shipped = read.flatMap(({ component, documents }) =>
    documents.flatMap((document) => toItem(component, document, kinds, options.report ?? silent)),
  );
  const items = mergeDuplicates(shipped);
  if (items.length > LIMITS.objects) {
    throw new LadingError("too-large", `the operators hold ${items.length} objects; the limit is ${LIMITS.objects}`);
  }
  return {
    operators: components.map(({ name, needs, content }) => ({
      name,
      needs,
      version: content.version,
      settings: { namespace: content.namespace ?? "default", ignoreFields: content.ignoreFields ?? [] },
      namespace: content.namespace ?? "default",
      ignoreFields: content.ignoreFields ?? [],
    })),
    items: [...impliedNamespaces(components, items), ...items],
    kinds,
  };
}

function withRepairs({ name, folder = name, content }: NamedComponent, documents: Document[], report: Report) {
  if (content.schemas === undefined) return documents;
  const fill = schemaFiller(content.schemas, { file: folder });
  return documents.map(({ object, place }) => ({ object: repairCrd(object, fill, report), place }));
}

function toItem(
  { name, content }: NamedComponent,
  document: Document,
  kinds: KindTable,
  report: Report,
): RenderedObject[] {
  const { place } = document;
  if (isTestHook(document.object)) {
    if (!content.hooks) report({ type: "warning", place, message: "this Helm test hook is left out" });
    return [];
  }
  const kind = kinds.get(groupKindOf(document.object));
  const meant = kind ? undefined : [...kinds.keys()].find((known) => isAlike(known, groupKindOf(document.object)));
  if (meant) {
    const hint = `Did you mean ${meant.split(".")[0]}?`;
    throw new LadingError("invalid-manifest", `there is no kind ${document.object.kind}`, { place, hint });
  }
  const object = kind ? withScope(document.object, kind, content.namespace ?? "default") : document.object;
  const ref = refOf(object);
  if (!object.metadata.name) {
    const cause = object.metadata.generateName ? "has `generateName`, and so no identity to apply" : "has no name";
    throw new LadingError("invalid-manifest", `the ${object.kind} ${cause}`, { place, hint: "Set `metadata.name`." });
  }
  // Outside a chart an install hook is a plain object, as it is to kubectl. A delete hook must never run at install.
  const hook = isCrd(object) ? undefined : hookOf(object);
  const isHook = content.hooks || !hook?.phases.some((phase) => /-(install|upgrade)$/.test(phase));
  const unresolved = kind ? undefined : true;
  return [{ id: idOf(ref), ref, operator: name, object, place, unresolved, hook: isHook ? hook : undefined }];
}

const isAlike = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

function impliedNamespaces(components: readonly NamedComponent[], items: readonly RenderedObject[]): RenderedObject[] {
  const taken = new Set(items.filter((item) => !item.hook).map((item) => item.id));
  return components.flatMap(({ name: operator, content: { namespace: name } }): RenderedObject[] => {
    if (name === undefined || /^(default|kube-system|kube-public)$/.test(name)) return [];
    const object = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
    const ref = refOf(object);
    if (taken.has(idOf(ref))) return [];
    taken.add(idOf(ref));
    return [{ id: idOf(ref), ref, operator, object, implied: true }];
  });
}
