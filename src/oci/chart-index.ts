// A tag may name an index, which lists other manifests: for example a chart beside its container images.
import { LadingError } from "../base/errors.js";
import { listAt, textAt } from "../base/json.js";
import { listSome } from "../base/text.js";
import { DIGEST, tagFor } from "./reference.js";

const CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json";
const MOST_MANIFESTS = 100;

/** Reads JSON from the repository, checked against its digest. */
export interface IndexReader {
  /** Gives `undefined` if the registry lacks it, as a mirror may for the platforms that it did not copy. */
  manifest(digest: string): Promise<unknown>;
  blob(digest: string): Promise<unknown>;
}

/**
 * The manifest of the Helm chart under `index`, if there is one. Of several charts it takes the one whose name is the
 * last part of `repository`, and then the one whose version is `tag`. It never guesses between the rest.
 */
export async function chartUnder(
  index: unknown,
  { repository, tag }: { repository: string; tag: string | undefined },
  read: IndexReader,
): Promise<unknown> {
  const manifests = await chartManifests(index, repository, read);
  if (manifests.length <= 1) return manifests[0];
  const charts = [];
  for (const manifest of manifests) {
    const config = await read.blob(textAt(manifest, "config", "digest") ?? "");
    charts.push({ manifest, name: textAt(config, "name"), version: textAt(config, "version") ?? "" });
  }
  const named = charts.filter(({ name }) => name === repository.split("/").at(-1));
  const chosen = named.length > 1 ? named.filter(({ version }) => tagFor(version) === tag) : named;
  if (chosen.length === 1) return chosen[0]?.manifest;
  const listed = listSome(charts.map(({ name, version }) => `${name} ${version}`));
  throw new LadingError("invalid-chart", `${repository}: the index holds several charts: ${listed}`, {
    hint: "Give the digest of the one that you want, as in `chart: oci://host/name@sha256:…`.",
  });
}

async function chartManifests(index: unknown, repository: string, read: IndexReader): Promise<unknown[]> {
  const charts: unknown[] = [];
  // The loop also visits what it adds, which is what nested indexes list.
  const digests = new Set(candidatesIn(index));
  for (const digest of digests) {
    if (digests.size > MOST_MANIFESTS) {
      throw new LadingError("too-large", `${repository}: the index lists more than ${MOST_MANIFESTS} manifests`);
    }
    const manifest = await read.manifest(digest);
    if (textAt(manifest, "config", "mediaType") === CHART_CONFIG) charts.push(manifest);
    for (const nested of candidatesIn(manifest)) digests.add(nested);
  }
  return charts;
}

/** The entries that say that they are charts. Older tools do not say, and then any entry may be one. */
function candidatesIn(index: unknown): string[] {
  const entries = listAt(index, "manifests");
  const declared = entries.filter((entry) => textAt(entry, "artifactType") === CHART_CONFIG);
  return (declared.length > 0 ? declared : entries)
    .map((entry) => textAt(entry, "digest") ?? "")
    .filter((digest) => DIGEST.test(digest));
}
