import { listAt, textAt, valueAt } from "../../base/json.js";
import { qualifiedName } from "../../install/policy/contents.js";
import type { Cluster } from "../../kube/cluster.js";
import type { KubeObject } from "../../manifest/object.js";
import { refOf } from "../../manifest/object.js";
import { splitDocuments } from "../../manifest/split.js";
import { parseKeepingExpressions } from "../../manifest/substitute.js";
import type { PatchConfig } from "../../project/config/schema.js";
import type { ChartLocation } from "../../sources/helm/repository.js";
import { credentialsInPatch } from "../credentials.js";
import { describeRelease, type FoundRelease, type ImportContext } from "../model.js";
import { listKind } from "./list-kind.js";

const SOURCES = "source.toolkit.fluxcd.io/v1";

export function listHelmReleases(
  cluster: Cluster,
  context: Pick<ImportContext, "signal" | "report">,
): Promise<KubeObject[]> {
  return listKind(cluster, context, "helm.toolkit.fluxcd.io/v2", "HelmRelease");
}

/** The releases, with what Flux's HelmReleases say of those that it manages: the chart's repository, patches and order. */
export async function withFluxSettings(
  cluster: Cluster,
  context: Pick<ImportContext, "signal" | "report">,
  managed: readonly KubeObject[],
  releases: readonly FoundRelease[],
): Promise<FoundRelease[]> {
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
    const warn = (message: string) =>
      context.report({ type: "warning", message: `${describeRelease(found)}: ${message}` });
    warn(
      `Flux manages it. Before you adopt it, suspend the HelmRelease ${qualifiedName(own)}, and delete that only while it is suspended: otherwise Flux uninstalls the release`,
    );
    const { patches, withheld } = patchesOf(own, warn);
    return {
      ...found,
      aliases: [refOf(own).name, qualifiedName(own)],
      withheld,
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

/** Its post-renderers' patches, without those that hold a credential. */
function patchesOf(
  helmRelease: KubeObject,
  warn: (message: string) => void,
): { patches: PatchConfig[]; withheld: string[] } {
  const listed = (key: string) =>
    listAt(helmRelease, "spec", "postRenderers").flatMap((renderer) => listAt(renderer, "kustomize", key));
  if (listed("images").length > 0)
    warn("the `images` of its post-renderers are not imported. Set them in the chart's values, or by a patch");
  const all = listed("patches").map((patch, index) => {
    const place = { file: `patch ${index + 1} of the HelmRelease ${qualifiedName(helmRelease)}` };
    const bodies = splitDocuments(textAt(patch, "patch") ?? "", place.file).map((chunk) =>
      parseKeepingExpressions(chunk, place),
    );
    const withheld = bodies.flatMap((body) => credentialsInPatch(body, textAt(patch, "target", "kind")));
    if (withheld.length > 0)
      warn(
        `${place.file} holds a credential, so it is not imported. Add it to \`patches\` with a named secret in that place, and set \`substitute: true\``,
      );
    return { patch: patch as PatchConfig, withheld };
  });
  return {
    patches: all.flatMap(({ patch, withheld }) => (withheld.length > 0 ? [] : patch)),
    withheld: all.flatMap(({ withheld }) => withheld),
  };
}

/** As `namespace/name`. Flux shortens a long name, which only the status then has. */
export function releaseOf(helmRelease: KubeObject): string {
  const { name, namespace } = helmRelease.metadata;
  const target = textAt(helmRelease, "spec", "targetNamespace");
  const release =
    textAt(helmRelease, "status", "history", 0, "name") ??
    textAt(helmRelease, "spec", "releaseName") ??
    (target ? `${target}-${name}` : name);
  return `${target ?? namespace}/${release}`;
}
