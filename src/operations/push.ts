import { groupBy, sortBy } from "../base/collections.js";
import { mapLimited } from "../base/concurrency.js";
import { withDeadline } from "../base/deadline.js";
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
import { assertInSync } from "../pull/check.js";
import { renderComponents } from "../render/pipeline.js";
import { buildArtifact, DEFAULT_PROFILE } from "../sources/artifact.js";
import { STACKS } from "../stack/api/stack.js";

export interface PushOptions {
  dir: string;
  /** A registry, with or without a path. Each operator gets a repository below it. */
  registry: string;
  /** Whose Stack to give. What is pushed is the same for all. */
  environment?: string | undefined;
  /** In milliseconds. */
  timeout?: number | undefined;
  signal?: AbortSignal | undefined;
  report?: Report | undefined;
}

interface PushedArtifact {
  operator: string;
  version: string;
  /** By digest. */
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
  // A Stack that no controller could render is better refused before anything is published.
  renderComponents(loadComponents(workspace), { substitutions: workspace.config.substitutions, report });
  const releases = releasesOf(workspace).map((release) => ({
    ...release,
    reference: parseReference(`${registry.replace(/\/+$/, "")}/${release.operator}:${release.version}`),
  }));

  const artifacts = await mapLimited(releases, 4, async ({ operator, version, profiles, reference }) => {
    const repository = new Repository(reference, "pull,push", { signal });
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
    return { operator, version, ref: `${repository.name}@${digest}`, profiles: [...profiles.keys()] };
  });
  return { artifacts, stack: stackManifest(workspace.config, artifacts) };
}

/** Each version that any environment vendors, with a profile for each environment that has it otherwise. */
function releasesOf(workspace: Workspace): { operator: string; version: string; profiles: Map<string, Component> }[] {
  const sightings = [undefined, ...environmentNames(workspace.file).sort()].flatMap((environment) => {
    const view = { ...workspace, config: resolveConfig(workspace.file, environment) };
    return view.config.operators.flatMap(({ name: operator, releases }) =>
      releases.map(({ version = UNVERSIONED }) => ({ operator, version, environment, view })),
    );
  });
  const base = { ...workspace, config: resolveConfig(workspace.file) };
  return [...groupBy(sightings, ({ operator, version }) => `${operator} ${version}`).values()].flatMap((group) => {
    const [first] = group;
    if (!first) return [];
    const { operator, version } = first;
    // A version that only an environment pins has the plain folder too, if nothing else is overridden.
    const isPlain =
      base.config.operators.some(({ name }) => name === operator) && workspace.lock?.operators[operator]?.[version];
    const plain = isPlain ? loadComponent(base, operator, version).content : undefined;
    const profiles = new Map(plain ? [[DEFAULT_PROFILE, plain]] : []);
    for (const { environment, view } of group) {
      const content = environment === undefined ? plain : loadComponent(view, operator, version).content;
      if (environment === undefined || !content || sameJson(content, plain)) continue;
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
    return [{ operator, version, profiles }];
  });
}

function stackManifest(config: Config, artifacts: readonly PushedArtifact[]): KubeObject {
  const { name, environment } = config;
  const components = config.operators.flatMap(({ name, needs, releases: [{ version = UNVERSIONED }] }) =>
    artifacts
      .filter((artifact) => artifact.operator === name && artifact.version === version)
      .map(({ ref, profiles }) => {
        const profile = environment !== undefined && profiles.includes(environment) ? environment : DEFAULT_PROFILE;
        return { name, type: "Image", image: { ref, profile }, ...(needs.length > 0 && { needs }) };
      }),
  );
  const substitutions = Object.entries(config.substitutions).map(([key, value]) => ({ key, value }));
  const lists = {
    components,
    manifestSubstitutions: sortBy(substitutions, ({ key }) => key),
    unmanagedCustomResourceDefinitions: config.unmanagedCRDs,
  };
  const filled = Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0));
  const spec = { ...(environment !== undefined && { environment }), ...filled };
  return { apiVersion: STACKS.apiVersion, kind: STACKS.kind, metadata: { name }, spec };
}
