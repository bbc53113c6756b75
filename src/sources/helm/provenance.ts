import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { sha256 } from "../../base/digest.js";
import { codeOf, LadingError } from "../../base/errors.js";
import type { Report } from "../../base/events.js";
import { portablePath } from "../../project/files/local-files.js";
import { readBytes } from "../../project/files/read.js";
import type { SignedChart } from "../../tools/helm/provenance.js";
import { readLocalChart } from "./archive.js";
import { type ChartLocation, isLocalChart, locateChart } from "./repository.js";

/** The chart that has this digest, with its provenance file: beside its archive, or a layer in its registry. */
export async function fetchSignedChart(
  dir: string,
  location: ChartLocation,
  { version, digest }: { version: string; digest: string | undefined },
  options: { signal: AbortSignal; report: Report },
): Promise<SignedChart> {
  const unsigned = (origin: string) =>
    new LadingError("unverified", `${origin} has no provenance file`, {
      hint: "`helm package --sign` makes one. For a chart that cosign signed, use `key`, or `issuer` and `subject`.",
    });
  if (isLocalChart(location)) {
    const origin = portablePath(location.chart);
    if (!existsSync(resolve(dir, `${origin}.prov`))) throw unsigned(origin);
    return { origin, archive: readLocalChart(dir, origin).bytes, provenance: readBytes(dir, `${origin}.prov`) };
  }
  const { url, readArchive, readProvenance } = await locateChart(location, version, options);
  const provenance = await readProvenance().catch((error: unknown) => {
    if (codeOf(error) !== "not-found") throw error;
  });
  if (!provenance) throw unsigned(url);
  const archive = await readArchive();
  if (sha256(archive) !== digest) throw new LadingError("upstream-changed", `${url} changed while it was pulled`);
  return { origin: url, archive, provenance };
}
