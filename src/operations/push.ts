import { mapLimited } from "../base/async/concurrency.js";
import { withDeadline } from "../base/async/deadline.js";
import { groupBy } from "../base/collections.js";
import { LadingError } from "../base/errors.js";
import { type Report, silent } from "../base/events.js";
import { sameJson } from "../base/json.js";
import type { KubeObject } from "../manifest/object.js";
import { pushArtifact } from "../oci/content.js";
import { formatReference, parseReference } from "../oci/reference.js";
import { Repository } from "../oci/repository.js";
import type { Component } from "../project/component.js";
import { type Config, environmentNames, resolveConfig } from "../project/config/config.js";
import { UNVERSIONED } from "../project/copies.js";
import { loadComponent, loadComponents, openWorkspace, type Workspace } from "../project/workspace.js";
import { assertInSync } from "../pull/check/check.js";
import { renderComponents } from "../render/pipeline.js";
import { buildArtifact, DEFAULT_PROFILE } from "../sources/artifact.js";
import { inputsFor, stackManifest } from "../stack/api/spec.js";
import { ANY_DIGEST } from "./stack-limits.js";

export interface PushOptions {
  dir: string;
  /** A registry, with or without a path. Each operator gets a repository below it. */
  registry: string;
  /** The environment whose Stack is returned. The artifacts are the same for every environment. */
  environment?: string | undefined;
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

async function publish({ dir, registry, environment, signal, report = silent }: PushOptions): Promise<PushResult> {
  const workspace = openWorkspace(dir, environment);
  assertInSync(workspace);
  const releases = releasesOf(workspace).map((release) => {
    const reference = parseReference(`${registry.replace(/\/+$/, "")}/${release.operator}:${release.version}`);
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
  renderComponents(loadComponents(workspace), { substitutions: workspace.config.substitutions, report });

  const artifacts = await mapLimited(releases, 4, async (release) => {
    const { operator, version, profiles, reference, repository } = release;
    const { digest, previous } = await pushArtifact(
      repository,
      reference.tag ?? "",
      buildArtifact(operator, version, profiles),
    );
    const tagged = formatReference(reference);
    report({ type: "note", message: previous === digest ? `${tagged} is up to date` : `Pushed ${tagged}` });
    if (previous && previous !== digest) {
      const message = `${tagged} was ${previous} before. A Stack that still refers to that needs the registry to keep it`;
      report({ type: "warning", message });
    }
    return describe(release, digest);
  });
  return { artifacts, stack: stackFor(workspace.config, artifacts) };
}

/** Each version that any environment vendors, with a profile for each environment whose component differs. */
function releasesOf(workspace: Workspace): { operator: string; version: string; profiles: Map<string, Component> }[] {
  const uses = [undefined, ...environmentNames(workspace.file).sort()].flatMap((environment) => {
    const view = { ...workspace, config: resolveConfig(workspace.file, environment) };
    return view.config.operators.flatMap(({ name: operator, releases }) =>
      releases.map(({ version = UNVERSIONED }) => ({ operator, version, environment, view })),
    );
  });
  const base = { ...workspace, config: resolveConfig(workspace.file) };
  return [...groupBy(uses, ({ operator, version }) => `${operator} ${version}`).values()].flatMap((group) => {
    const [first] = group;
    if (!first) return [];
    const { operator, version } = first;
    // A version that only an environment pins is also the default profile, if that environment overrides nothing else.
    const locked = workspace.lock?.operators[operator]?.[version];
    const hasDefault =
      base.config.operators.some(({ name }) => name === operator) && locked && !locked.resolved?.unrendered;
    const defaultContent = hasDefault ? loadComponent(base, operator, version).content : undefined;
    const profiles = new Map(defaultContent ? [[DEFAULT_PROFILE, defaultContent]] : []);
    for (const { environment, view } of group) {
      const content = environment === undefined ? defaultContent : loadComponent(view, operator, version).content;
      if (environment === undefined || !content || sameJson(content, defaultContent)) continue;
      if (profiles.has(environment)) {
        throw new LadingError(
          "invalid-config",
          `an environment named ${environment} cannot have a profile of its own`,
          {
            place: workspace.file.placeOf(["environments", environment]),
            hint: "Rename the environment.",
          },
        );
      }
      profiles.set(environment, content);
    }
    return profiles.size > 0 ? [{ operator, version, profiles }] : [];
  });
}

function stackFor(config: Config, artifacts: readonly PushedArtifact[]): KubeObject {
  const { environment, substitutions, unmanagedCRDs } = config;
  const components = config.operators.flatMap(({ name, needs, releases: [{ version = UNVERSIONED }] }) =>
    artifacts
      .filter((artifact) => artifact.operator === name && artifact.version === version)
      .map(({ ref, profiles }) => {
        const profile = environment !== undefined && profiles.includes(environment) ? environment : DEFAULT_PROFILE;
        return { spec: { name, type: "Image" as const, image: { ref, profile }, ...(needs.length > 0 && { needs }) } };
      }),
  );
  return stackManifest(config.name, environment, inputsFor({ components, substitutions, unmanaged: unmanagedCRDs }));
}
