import { listAt, textAt, valueAt } from "../../base/json.js";
import { qualifiedName } from "../../install/policy/contents.js";
import type { Cluster } from "../../kube/cluster.js";
import type { KubeObject } from "../../manifest/object.js";
import type { PatchConfig } from "../../project/config/schema.js";
import type { ChartLocation } from "../../sources/helm/repository.js";
import { describeRelease, type FoundRelease, type ImportContext } from "../model.js";
import { listKind } from "./list-kind.js";

const SOURCES = "source.toolkit.fluxcd.io/v1";

/** The releases, with what Flux's HelmReleases say of those that it manages: the chart's repository, patches and order. */
export async function withFluxSettings(
  cluster: Cluster,
  context: Pick<ImportContext, "signal" | "report">,
  releases: readonly FoundRelease[],
): Promise<FoundRelease[]> {
  const managed = await listKind(cluster, context, "helm.toolkit.fluxcd.io/v2", "HelmRelease");
  if (managed.length === 0) return [...releases];
  const sources = (
    await Promise.all(
      ["HelmRepository", "OCIRepository", "HelmChart"].map((kind) => listKind(cluster, context, SOURCES, kind)),
    )
  ).flat();
  const find = (among: readonly KubeObject[], from: KubeObject, reference: unknown) =>
    among.find(
      ({ kind, metadata }) =>
        kind === (textAt(reference, "kind") ?? kind) &&
        metadata.name === textAt(reference, "name") &&
        metadata.namespace === (textAt(reference, "namespace") ?? from.metadata.namespace),
    );

  function locationOf(helmRelease: KubeObject): ChartLocation | undefined {
    const direct = find(sources, helmRelease, valueAt(helmRelease, "spec", "chartRef"));
    if (direct?.kind === "OCIRepository") return { chart: textAt(direct, "spec", "url") ?? "" };
    const chart = direct ? direct.spec : valueAt(helmRelease, "spec", "chart", "spec");
    const source = find(sources, direct ?? helmRelease, valueAt(chart, "sourceRef"));
    return source?.kind === "HelmRepository"
      ? { repo: textAt(source, "spec", "url"), chart: textAt(chart, "chart") ?? "" }
      : undefined;
  }

  return releases.map((found) => {
    const own = managed.find((one) => releaseOf(one) === describeRelease(found));
    if (!own) return found;
    const message = `${describeRelease(found)}: Flux manages it. Before you adopt it, suspend the HelmRelease ${qualifiedName(own)}, and delete that only while it is suspended: otherwise Flux uninstalls the release`;
    context.report({ type: "warning", message });
    const patches = listAt(own, "spec", "postRenderers").flatMap((renderer) =>
      listAt(renderer, "kustomize", "patches"),
    ) as PatchConfig[];
    return {
      ...found,
      location: locationOf(own),
      // For a chart from an OCIRepository, Flux adds the start of its digest to the version.
      version: valueAt(own, "spec", "chartRef") ? found.version?.replace(/\+[0-9a-f]{12}$/, "") : found.version,
      settings: patches.length > 0 ? { patches } : undefined,
      needs: listAt(own, "spec", "dependsOn")
        .flatMap((reference) => find(managed, own, reference) ?? [])
        .map(releaseOf),
    };
  });
}

/** As `namespace/name`. Flux shortens a long name, which only the status then has. */
function releaseOf(helmRelease: KubeObject): string {
  const { name, namespace } = helmRelease.metadata;
  const target = textAt(helmRelease, "spec", "targetNamespace");
  const release =
    textAt(helmRelease, "status", "history", 0, "name") ??
    textAt(helmRelease, "spec", "releaseName") ??
    (target ? `${target}-${name}` : name);
  return `${target ?? namespace}/${release}`;
}
