import { mapLimited } from "../base/async/concurrency.js";
import { LadingError } from "../base/errors.js";
import { isRecord, listAt, recordAt, setOwn, textAt, valueAt } from "../base/json.js";
import { splitApiVersion } from "../manifest/object.js";
import type { OpenApiCapture, ServedKind } from "../schema/openapi.js";
import { tolerate } from "./api-error.js";
import type { Cluster } from "./cluster.js";
import { builtinType, groupVersionPath, listObjects } from "./resources.js";

const API_SERVICES = builtinType("apiregistration.k8s.io/v1", "APIService");
const SCHEMAS = "#/components/schemas/";

/** The API server's built-in group versions, without those of CRDs and aggregated APIs. */
export async function builtinApiVersions(cluster: Cluster, signal?: AbortSignal): Promise<string[]> {
  const labelSelector = "kube-aggregator.kubernetes.io/automanaged=onstart";
  const services = await listObjects(cluster, { type: API_SERVICES }, { labelSelector, signal });
  const served = services.map(({ spec }) => [textAt(spec, "group"), textAt(spec, "version")].filter(Boolean).join("/"));
  return [...new Set([...served, API_SERVICES.apiVersion])];
}

/** The versions at which a group is served: none if it is absent. */
export async function apiVersionsOf(cluster: Cluster, group: string, signal?: AbortSignal): Promise<string[]> {
  const reply = await cluster.request({ path: `/apis/${group}`, signal }).catch(tolerate("not-served", "not-found"));
  return listAt(reply, "versions").flatMap((version) => textAt(version, "groupVersion") ?? []);
}

/** The kinds at these versions, from OpenAPI v3. Version 2 loses defaults, `nullable` and more, and is never read. */
export async function readOpenApi(
  cluster: Cluster,
  apiVersions: string[],
  signal?: AbortSignal,
): Promise<OpenApiCapture> {
  const read = await mapLimited(apiVersions.toSorted(), 4, async (apiVersion) => {
    const path = groupVersionPath(apiVersion);
    const [resources, document] = await Promise.all([
      cluster.request({ path, signal }),
      cluster.request({ path: `/openapi/v3${path}`, signal }).catch(tolerate("not-served", "not-found")),
    ]);
    const definitions = recordAt(document, "components", "schemas");
    return { definitions, kinds: servedKinds(apiVersion, listAt(resources, "resources"), definitions) };
  });
  const schemas: Record<string, unknown> = {};
  for (const { definitions, kinds } of read)
    for (const { definition } of kinds) collect(definition, definitions, schemas);
  return { kinds: read.flatMap(({ kinds }) => kinds), components: { schemas } };
}

function servedKinds(apiVersion: string, resources: unknown[], definitions: Record<string, unknown>): ServedKind[] {
  const { group, version } = splitApiVersion(apiVersion);
  const names = resources.map((resource) => textAt(resource, "name") ?? "");
  return names
    .filter((name) => !name.includes("/"))
    .sort()
    .map((plural) => {
      const resource = resources[names.indexOf(plural)];
      const kind = textAt(resource, "kind") ?? "";
      const isThisKind = (claim: unknown) =>
        (textAt(claim, "group") ?? "") === group &&
        textAt(claim, "version") === version &&
        textAt(claim, "kind") === kind;
      const definition = Object.keys(definitions).find((name) =>
        listAt(definitions, name, "x-kubernetes-group-version-kind").some(isThisKind),
      );
      if (!definition) {
        throw new LadingError(
          "no-schema",
          `the cluster serves ${kind} in ${apiVersion}, but no OpenAPI v3 schema for it`,
        );
      }
      const subresources = ["status", "scale"].filter((name) => names.includes(`${plural}/${name}`));
      return {
        group,
        version,
        kind,
        plural,
        namespaced: valueAt(resource, "namespaced") === true,
        subresources,
        definition,
      };
    });
}

/** Copies a definition, and all that it refers to, into `into`. */
function collect(name: string, definitions: Record<string, unknown>, into: Record<string, unknown>): void {
  function visit(schema: unknown): void {
    if (!isRecord(schema)) return;
    const reference = textAt(schema, "$ref");
    if (reference?.startsWith(SCHEMAS)) collect(reference.slice(SCHEMAS.length), definitions, into);
    // These are Go's zero values, which the server publishes as defaults, even on required fields.
    if (isZero(schema.default)) delete schema.default;
    for (const [field, value] of Object.entries(recordAt(schema, "properties"))) {
      if (isRecord(value) && listAt(schema, "required").includes(field)) delete value.default;
      visit(value);
    }
    const choices = ["allOf", "anyOf", "oneOf"].flatMap((key) => listAt(schema, key));
    for (const part of [schema.items, schema.additionalProperties, ...choices]) visit(part);
  }
  if (Object.hasOwn(into, name)) return;
  setOwn(into, name, valueAt(definitions, name));
  visit(into[name]);
}

function isZero(value: unknown): boolean {
  return isRecord(value) ? Object.keys(value).length === 0 : value === "" || value === 0 || value === false;
}
