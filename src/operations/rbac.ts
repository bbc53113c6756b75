import { unique } from "../base/collections.js";
import { type Report, silent } from "../base/events.js";
import { SYSTEM_NAMESPACE } from "../install/ownership.js";
import { BUILTIN_KINDS, kindsDefinedBy, pluralOf } from "../manifest/kinds.js";
import { groupKindOf, isNamespace, type KubeObject } from "../manifest/object.js";
import { openWorkspace } from "../project/workspace.js";
import type { RenderedObject } from "../render/model.js";
import { renderOneAtATimeSync } from "../render/one-at-a-time.js";
import { type RbacSubject, roleManifests } from "../stack/roles/manifests.js";
import { needsOfApply, needsOfPlan, type TypedObject } from "../stack/roles/needs.js";

import { pinsOf } from "./shared/pins.js";

import { renderOperator } from "./shared/render-operator.js";

export interface RbacOptions {
  dir: string;
  environment?: string | undefined;
  for: "plan" | "apply";
  /** Who is bound to the roles. Without any, there are no bindings. */
  subjects?: readonly RbacSubject[] | undefined;
  /** Of the roles and their bindings. By default `lading-<project>-<plan or apply>`. */
  name?: string | undefined;
  report?: Report | undefined;
}

/**
 * The least roles under which the pinned operators can be planned or applied, after the Namespaces that they are in.
 */
export function rbac(options: RbacOptions): KubeObject[] {
  const { subjects = [], report = silent } = options;
  const workspace = openWorkspace(options.dir, options.environment);
  const { name, substitutions, decryption } = workspace.config;
  const { components } = pinsOf(workspace);
  // The other vendored versions count too, since an upgrade prunes what only the old one had.
  const others = workspace.config.operators.flatMap(({ name, releases }) =>
    releases.slice(1).map(({ version }) => renderOperator(workspace, name, version)),
  );
  const renderings = [renderOneAtATimeSync(components, { substitutions }), ...others];
  const items = renderings.flatMap((one) => [...one.items, ...one.upgradeItems]);
  const kinds = new Map([
    ...components.flatMap(({ content }) => Object.entries(content.kinds ?? {})),
    ...kindsDefinedBy(items.map(({ object }) => object)),
    ...BUILTIN_KINDS,
  ]);
  const objects = items.map(({ object, ref, operator }): TypedObject => {
    const known = kinds.get(groupKindOf(ref));
    if (known)
      return { object, type: { apiVersion: ref.apiVersion, kind: ref.kind, ...known }, namespace: ref.namespace };
    const message = `${operator}: no operator defines ${groupKindOf(ref)}, so the roles guess that its plural is ${pluralOf(ref.kind)}, and hold in every namespace. \`lading capture\` makes it known`;
    report({ type: "warning", message });
    return {
      object,
      type: { apiVersion: ref.apiVersion, kind: ref.kind, plural: pluralOf(ref.kind), namespaced: false },
      namespace: undefined,
    };
  });
  const secretRefs = components.flatMap(({ content }) =>
    Object.values(content.secrets?.sources ?? {}).flatMap(({ secretRef }) => secretRef ?? []),
  );

  if (
    options.for === "plan" &&
    decryption &&
    (decryption.secretRef.namespace ?? SYSTEM_NAMESPACE) === SYSTEM_NAMESPACE
  ) {
    const message = `a plan reads the Secrets of ${SYSTEM_NAMESPACE}, so these roles can also read the sops keys in ${decryption.secretRef.name}. To prevent that, move that Secret, and set decryption.secretRef.namespace`;
    report({ type: "warning", message });
  }
  if (options.for === "apply")
    report({
      type: "warning",
      message:
        "whoever holds these roles can make themselves cluster admin, by a Stack that a controller applies or by the operators' own roles",
    });

  const needs = (options.for === "plan" ? needsOfPlan : needsOfApply)(name, objects, secretRefs);
  const roles = roleManifests(options.name ?? `lading-${name}-${options.for}`, needs, subjects);
  return [...namespacesFor(roles, items), ...roles];
}

/**
 * A Role needs its namespace. One that exists before the first apply is used as it is, so it gets the operator's labels
 * here. Those that name the release are left out: whoever applies the roles would own them, and the next upgrade would
 * conflict.
 */
function namespacesFor(roles: readonly KubeObject[], items: readonly RenderedObject[]): KubeObject[] {
  return unique(roles.flatMap(({ metadata }) => metadata.namespace ?? [])).map((name) => {
    const { labels, annotations } =
      items.find(({ ref }) => isNamespace(ref) && ref.name === name)?.object.metadata ?? {};
    return {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, ...withoutVersionKeys("labels", labels), ...withoutVersionKeys("annotations", annotations) },
    };
  });
}

function withoutVersionKeys(field: string, values: Record<string, string> = {}): object {
  const kept = Object.entries(values).filter(([key]) => !/(^|[./])(version|chart|release)$/i.test(key));
  return kept.length > 0 ? { [field]: Object.fromEntries(kept) } : {};
}
