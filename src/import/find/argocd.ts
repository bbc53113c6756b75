import { isRecord, listAt, recordAt, textAt, valueAt } from "../../base/json.js";
import { parseVersion } from "../../base/semver.js";
import { qualifiedName } from "../../install/policy/contents.js";
import type { Cluster } from "../../kube/cluster.js";
import type { Values } from "../../sources/helm/values/layers.js";
import { readLayers } from "../../sources/helm/values/layers.js";
import { createLiveReader } from "../../values/live-reader.js";
import type { FoundRelease, ImportContext } from "../model.js";
import { listKind } from "./list-kind.js";
import { withSetValue } from "./set-values.js";

const THIS_CLUSTER = /^(https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?|in-cluster)$/;

/** A release for each chart source of an Argo CD Application. `isLocal` says that it deploys to this cluster. */
export async function findArgoReleases(
  cluster: Cluster,
  context: Pick<ImportContext, "signal" | "report">,
): Promise<{ found: FoundRelease; application: string; isLocal: boolean; warnings: string[] }[]> {
  const applications = await listKind(cluster, context, "argoproj.io/v1alpha1", "Application");
  return applications.flatMap((application) => {
    const { destination, source, sources = [source] } = recordAt(application, "spec");
    const namespace = textAt(destination, "namespace") ?? "default";
    const target = textAt(destination, "server") ?? textAt(destination, "name") ?? "";
    const { revision, revisions = [revision] } = recordAt(application, "status", "sync");
    return listAt(sources).flatMap((one, index) => {
      const [chart, url = ""] = [textAt(one, "chart"), textAt(one, "repoURL")];
      if (!chart) return [];
      const helm = recordAt(one, "helm");
      const synced = textAt(revisions, index);
      const found: FoundRelease = {
        release: textAt(helm, "releaseName") ?? application.metadata.name ?? "",
        namespace: textAt(helm, "namespace") ?? namespace,
        chart,
        version: synced && parseVersion(synced) ? synced : textAt(one, "targetRevision"),
        // Argo CD writes a registry without a scheme.
        location: { repo: url.includes("://") ? url : `oci://${url}`, chart },
        values: valuesOf(helm, qualifiedName(application)),
        settings: helm.skipCrds === true ? { exclude: ["CustomResourceDefinition/*"] } : undefined,
        apiVersions: listAt(helm, "apiVersions").map(String),
        reference: {
          type: "live",
          name: "the live objects",
          read: createLiveReader(cluster, namespace, context.signal),
        },
      };
      const files = [
        ...listAt(helm, "valueFiles"),
        ...listAt(helm, "fileParameters").map((file) => textAt(file, "path")),
      ];
      const warnings = [
        `Argo CD manages it. Before you adopt it, delete the Application ${qualifiedName(application)} without its resources: argocd app delete ${application.metadata.name} --cascade=false`,
        ...(files.length > 0
          ? [
              `its Application reads ${files.join(", ")}, which the cluster does not hold. Add those values to the entry`,
            ]
          : []),
      ];
      return { found, application: application.metadata.name ?? "", isLocal: THIS_CLUSTER.test(target), warnings };
    });
  });
}

/** `valuesObject` takes the place of `values`, and parameters win over both. */
function valuesOf(helm: Record<string, unknown>, application: string): Values {
  const written = isRecord(helm.valuesObject)
    ? helm.valuesObject
    : readLayers([{ name: `the Application ${application}`, text: textAt(helm, "values") ?? "" }]);
  return listAt(helm, "parameters").reduce<Values>(
    (values, parameter) =>
      withSetValue(
        values,
        textAt(parameter, "name") ?? "",
        textAt(parameter, "value") ?? "",
        valueAt(parameter, "forceString") === true,
      ),
    written,
  );
}
