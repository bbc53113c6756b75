import { LadingError } from "../base/errors.js";
import { formatReference, parseReference } from "../oci/reference.js";
import { type Component, encodePublished } from "../project/component.js";
import type { Source } from "../project/config/config.js";
import { pullProfile } from "./artifact.js";
import { chartFiles, notesFiles } from "./helm/vendored/parts.js";
import type { Fetched, SourceContext, SourceResult } from "./source.js";

/** If the reference has neither a tag nor a digest, the operator's version is its tag. */
export async function fetchArtifact(
  source: Extract<Source, { type: "oci" }>,
  { operator, inputs, locked, signal }: SourceContext,
): Promise<SourceResult> {
  const written = parseReference(source.ref);
  const reference = written.tag || written.digest ? written : parseReference(`${source.ref}:${inputs.version}`);
  if (locked && reference.digest) return "unchanged";
  const ref = formatReference(reference);
  const { component, digest } = await pullProfile({ ref, profile: source.profile }, { signal });
  if (locked?.resolved?.digest === digest) return "unchanged";
  if (component.version !== undefined && component.version !== inputs.version) {
    throw new LadingError(
      "version-mismatch",
      `${operator} is pinned to ${inputs.version}, but ${ref} is ${component.version}`,
    );
  }
  const fetched = fromComponent(component, ref);
  return {
    ...fetched,
    downloads: [{ url: `oci://${ref}`, sha256: digest.replace("sha256:", "") }],
    resolved: { ...fetched.resolved, digest },
  };
}

/** A published component as files to vendor. Its settings go into the lock, where `loadComponent` finds them. */
function fromComponent(component: Component, origin: string): Fetched {
  const { manifests, schemas, chart } = component;
  const extras: Fetched["extras"] = [];
  if (schemas !== undefined) extras.push({ name: "schemas.json", role: "schemas", bytes: Buffer.from(schemas) });
  if (chart) extras.push(...chartFiles(Buffer.from(chart.archive, "base64"), Buffer.from(chart.render)));
  extras.push(...notesFiles(component.notes));
  return {
    parts: manifests.map(({ name, text }) => ({ name, bytes: Buffer.from(text), origin: `${name} in ${origin}` })),
    extras,
    secrets: component.secrets,
    resolved: { settings: encodePublished(component) },
  };
}
