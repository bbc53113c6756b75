import type { Path } from "../base/json.js";
import { type ApiError, isApiError, isSkippedRulesNotice, unknownFieldsIn } from "../kube/api-error.js";
import type { Cluster } from "../kube/cluster.js";
import { createObject, type ResourceType } from "../kube/resources.js";
import type { KubeObject } from "../manifest/object.js";
import type { FieldIssue } from "../schema/validate/values.js";

/** Whether the server refused the object because of its content, as opposed to failing to validate it. */
export function isRefusal(error: unknown): error is ApiError {
  return isApiError(error, "invalid", "bad-request", "schema-mismatch", "denied", "too-large", "namespace-missing");
}

/** Why the server would refuse to create this object, from a dry run with strict field validation. */
export async function serverFaults(
  cluster: Cluster,
  type: ResourceType,
  object: KubeObject,
  signal?: AbortSignal,
): Promise<FieldIssue[]> {
  const collection = { type, namespace: object.metadata.namespace || "default" };
  async function dryRunCreate(strict: boolean): Promise<FieldIssue[]> {
    try {
      await createObject(cluster, collection, object, { dryRun: true, metadataOnly: true, strict, signal });
      return [];
    } catch (error) {
      if (isApiError(error, "already-exists")) return [];
      if (!isRefusal(error)) throw error;
      const unknown = strict ? unknownFieldsIn(error) : [];
      if (unknown.length === 0) return issuesOf(error);
      // The server stops at unknown fields, so it is asked again for the rest.
      return [
        ...unknown.map((field) => ({ at: parseField(field), message: "unknown field" })),
        ...(await dryRunCreate(false)),
      ];
    }
  }
  return dryRunCreate(true);
}

export function issuesOf({ causes, message }: ApiError): FieldIssue[] {
  const relevant = causes.filter((cause) => !isSkippedRulesNotice(cause));
  return relevant.length > 0
    ? relevant.map((cause) => ({ at: parseField(cause.field), message: cause.message }))
    : [{ at: [], message }];
}

/** Reads a path as the server writes it: `spec.ports[0].name`, or `spec.limits[cpu]`. */
function parseField(field: string): Path {
  if (field === "<nil>") return [];
  return [...field.matchAll(/\[(\d+)\]|\[([^\]]*)\]|([^.[]+)/g)].map(([, index, key, name]) =>
    index ? Number(index) : (key ?? name ?? ""),
  );
}
