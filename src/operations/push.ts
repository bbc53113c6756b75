import { mapLimited } from "../base/async/concurrency.js";
import { withDeadline } from "../base/async/deadline.js";
import { LadingError } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { plural } from "../base/text.js";
import type { KubeObject } from "../manifest/object.js";
import { pushArtifact } from "../oci/content.js";
import { formatReference, parseReference } from "../oci/reference.js";
import { Repository } from "../oci/repository.js";
import { type Config, environmentNames } from "../project/config/config.js";
import { UNVERSIONED } from "../project/copies.js";
import { openWorkspace } from "../project/workspace.js";
import { renderOneAtATime } from "../render/one-at-a-time.js";
import { buildArtifact, DEFAULT_PROFILE } from "../sources/artifact.js";
import { inputsFor, stackManifest } from "../stack/api/spec.js";
import { assertCanSign, type Signing, signManifests } from "../tools/cosign.js";
import { describeProfiles, ownReleasesOf, releasesOf } from "./shared/artifact-profiles.js";
import { pinsOf } from "./shared/pins.js";
import { ANY_DIGEST } from "./shared/stack-limits.js";

export interface PushOptions {
  dir: string;
  /** A registry, with or without a path. Each operator gets a repository below it. */
  registry: string;
  /**
   * The environment whose Stack is returned. The artifacts are the same for every environment, unless `onlyEnvironment`
   * is set.
   */
  environment?: string | undefined;
  /** The artifacts hold the profile of `environment` alone, and are tagged `<version>-<environment>`. */
  onlyEnvironment?: boolean | undefined;
  /** Sign each artifact with cosign: with `key`, or else keyless. */
  sign?: Signing | undefined;
  /** In milliseconds. */
  timeout?: number | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

interface PushedArtifact {
  operator: string;
  version: string;
  /** The artifact's reference, by digest. */
  ref: string;
  profiles: string[];
}

export interface PushResult {
  artifacts: PushedArtifact[];
  /** The Stack manifest that refers to them. */
  stack: KubeObject;
}

/** Pushes every vendored operator version as an OCI artifact. The same project gives the same digests. */
export function push(options: PushOptions): Promise<PushResult> {
  return withDeadline(options.timeout, options.signal, (signal) => publish({ ...options, signal }));
}

async function publish(options: PushOptions): Promise<PushResult> {
  const { dir, registry, environment, onlyEnvironment, sign, signal, report = silent } = options;
  if (onlyEnvironment && environment === undefined)
    throw new LadingError("usage", "no environment is chosen to limit the artifacts to", {
      hint: "Name one with --env.",
    });
  if (sign) assertCanSign(sign);
  const workspace = openWorkspace(dir, environment);
  const { components } = pinsOf(workspace);
  const releases = (onlyEnvironment ? ownReleasesOf(workspace) : releasesOf(workspace)).map((release) => {
    const tag = onlyEnvironment ? `${release.version}-${environment}` : release.version;
    const reference = parseReference(`${registry.replace(/\/+$/, "")}/${release.operator}:${tag}`);
    return { ...release, reference, repository: new Repository(reference, "pull,push", { signal }) };
  });
  const describe = ({ operator, version, profiles, repository }: (typeof releases)[number], digest: string) => ({
    operator,
    version,
    ref: `${repository.name}@${digest}`,
    profiles: [...profiles.keys()],
  });
  // Nothing is published for a Stack that a cluster would refuse, or that a controller could not render.
  stackFor(
    workspace.config,
    releases.map((release) => describe(release, ANY_DIGEST)),
  );
  await renderOneAtATime(components, { substitutions: workspace.config.substitutions, report, signal });

  const artifacts = await mapLimited(releases, 4, async (release) => {
    const { operator, version, profiles, reference, repository } = release;
    const { digest, previous } = await pushArtifact(
      repository,
      reference.tag ?? "",
      buildArtifact(operator, version, profiles),
    );
    const tagged = formatReference(reference);
    const holds = environmentNames(workspace.file).length > 0 ? `, with ${describeProfiles(release)}` : "";
    report({ type: "note", message: (previous === digest ? `${tagged} is up to date` : `Pushed ${tagged}`) + holds });
    if (previous && previous !== digest) {
      const message = `${tagged} was ${previous} before. A Stack that still refers to that needs the registry to keep it`;
      report({ type: "warning", message });
    }
    return describe(release, digest);
  });
  if (sign && artifacts.length > 0) {
    // A token is for one repository. cosign gets others by itself, from Docker's logins.
    const login = releases.map(({ repository }) => repository.login).find((one) => one && "password" in one);
    await signManifests(
      artifacts.map(({ ref }) => ref),
      sign,
      { login, signal, report },
    );
    report({ type: "note", message: `Signed ${plural(artifacts.length, "artifact")}` });
  }
  return { artifacts, stack: stackFor(workspace.config, artifacts) };
}

function stackFor(config: Config, artifacts: readonly PushedArtifact[]): KubeObject {
  const { environment, substitutions, unmanagedCRDs, decryption } = config;
  const components = config.operators.flatMap(({ name, needs, releases: [{ version = UNVERSIONED }] }) =>
    artifacts
      .filter((artifact) => artifact.operator === name && artifact.version === version)
      .map(({ ref, profiles }) => {
        const profile = environment !== undefined && profiles.includes(environment) ? environment : DEFAULT_PROFILE;
        return { spec: { name, type: "Image" as const, image: { ref, profile }, ...(needs.length > 0 && { needs }) } };
      }),
  );
  return stackManifest(config.name, environment, {
    ...inputsFor({ components, substitutions, unmanaged: unmanagedCRDs }),
    decryption,
  });
}
