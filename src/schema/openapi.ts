import { groupBy } from "../base/collections.js";
import type { Place } from "../base/errors.js";
import { joinApiVersion, type KubeObject } from "../manifest/object.js";
import { referenceResolver, referenceTo, type SchemaNode } from "./references.js";
import { inlineReferences } from "./repair/inline-references.js";

/** One version of a kind that has no CRD, as discovery and OpenAPI v3 describe it. */
export interface ServedKind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  subresources: string[];
  /** Its schema's name in `components.schemas`. */
  definition: string;
}

/** The stored form of captured OpenAPI v3: the kinds, and every definition that they use. */
export interface OpenApiCapture {
  kinds: ServedKind[];
  components: { schemas: Record<string, unknown> };
}

/** Each kind in the form of a CRD, with its original schemas, which may be recursive. */
export function describeAsCrds(capture: OpenApiCapture, place: Place) {
  const resolve = referenceResolver(capture, place);
  const kinds = groupBy(capture.kinds, ({ group, kind }) => joinApiVersion({ group, version: kind }));
  return [...kinds.values()].map((versions) => {
    const [{ group, kind, plural, namespaced }] = versions as [ServedKind];
    const schemas = new Map<string, SchemaNode>(
      versions.map(({ version, definition }) => [version, resolve(referenceTo("components/schemas", definition))]),
    );
    const crd: KubeObject = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: group ? `${plural}.${group}` : plural },
      spec: {
        group,
        names: { kind, plural },
        scope: namespaced ? "Namespaced" : "Cluster",
        versions: versions.map(({ version, subresources }, index) => ({
          name: version,
          served: true,
          storage: index === 0,
          subresources: Object.fromEntries(subresources.map((name) => [name, {}])),
          schema: { openAPIV3Schema: inlineReferences(schemas.get(version) ?? {}) },
        })),
      },
    };
    return { crd, schemas };
  });
}
