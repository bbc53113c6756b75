import { fetchGit } from "./git/fetch.js";
import { fetchChart } from "./helm/fetch.js";
import { fetchKustomize } from "./kustomize/fetch.js";
import { fetchArtifact } from "./oci.js";
import { readPackage } from "./package.js";
import { fetchPaths } from "./path.js";
import type { SourceContext, SourceResult } from "./source.js";
import { fetchUrls } from "./urls.js";

export async function fetchSource(context: SourceContext): Promise<SourceResult> {
  const { source } = context.inputs;
  switch (source.type) {
    case "urls":
      return fetchUrls(source.urls, context);
    case "path":
      return fetchPaths(source.paths, context);
    case "git":
      return fetchGit(source, context);
    case "helm":
      return fetchChart(source, context);
    case "oci":
      return fetchArtifact(source, context);
    case "kustomize":
      return fetchKustomize(source.path, context);
    case "package":
      return readPackage(source.name, context);
  }
}
