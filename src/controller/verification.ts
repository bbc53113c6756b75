// With a policy of its own, the controller installs only artifacts that are signed. Nothing in a Stack can loosen that.

import { mapLimited } from "../base/async/concurrency.js";
import { LadingError } from "../base/errors.js";
import { canonicalJson, sameJson } from "../base/json.js";
import { isDeleteHook } from "../install/plan/model.js";
import { assertSigned } from "../oci/signatures.js";
import type { Component } from "../project/component.js";
import { findProfile } from "../sources/artifact.js";
import type { ComponentSpec, RevisionInputs, Stack, StackContext } from "../stack/api/stack.js";
import type { Planned } from "../stack/steps/planning.js";
import { componentsOf, pullSecrets, storedDigest } from "../stack/storage/components.js";
import { ifContentMissing } from "../stack/storage/content/chunks.js";
import { loadStoredComponent } from "../stack/storage/content/component-blobs.js";
import type { Trust } from "../tools/cosign.js";
import { skipApprovalIn } from "./failures.js";

const MOST_VERDICTS = 4096;

export class ArtifactVerifier {
  readonly #trust: Trust;
  /**
   * Each artifact that passed, with the stored content that was found to be its own. They are not kept in the cluster,
   * so a controller that starts with a new policy checks everything again.
   */
  readonly #passed = new Set<string>();

  constructor(trust: Trust) {
    this.#trust = trust;
  }

  /** Throws unless each component is a signed artifact, and what the cluster has stored for it is that artifact's. */
  async assertVerified(context: StackContext, stack: Stack, inputs: RevisionInputs | undefined): Promise<void> {
    await mapLimited(componentsOf(inputs), 4, ({ spec }) => this.#assertComponent(context, stack, spec));
  }

  /** An operator that is being removed is in no spec, and its delete hooks still start pods. */
  async assertHooksVerified(context: StackContext, stack: Stack, planned: Planned): Promise<void> {
    for (const { operator } of planned.plan.hooks.filter(isDeleteHook)) {
      const last = planned.records.revisions.flatMap(componentsOf).findLast(({ spec }) => spec.name === operator);
      try {
        if (!last) throw new LadingError("unverified", `no revision says where ${operator} came from`);
        await this.#assertComponent(context, stack, last.spec);
      } catch (cause) {
        if (!(cause instanceof LadingError) || cause.code !== "unverified") throw cause;
        const summary = `the delete hooks of ${operator} are not signed. To skip them, add to spec.approvals: ${skipApprovalIn(planned)(operator)}`;
        throw new LadingError("unverified", summary, { details: [cause.message], cause });
      }
    }
  }

  async #assertComponent(context: StackContext, stack: Stack, spec: ComponentSpec): Promise<void> {
    if (spec.type !== "Image") {
      const cause = `the controller installs only signed artifacts, and ${spec.name} is stored in the cluster. Use the Stack that \`lading push --sign\` prints`;
      throw new LadingError("unverified", cause);
    }
    const stored = await storedDigest(context, stack, spec);
    const keyFor = (digest: string | undefined) => canonicalJson([spec.image, digest ?? null]);
    if (this.#passed.has(keyFor(stored))) return;
    const options = {
      dockerConfigs: await pullSecrets(context, stack),
      signal: context.signal,
      report: context.report,
    };
    const { repository, digest, layer, readComponent } = await findProfile(spec.image, options);
    await assertSigned(repository, digest, this.#trust, options);
    if (stored !== undefined && stored !== layer.digest) {
      const component = await loadStoredComponent(context, stored).catch(ifContentMissing);
      if (!component || !isMadeFrom(component, await readComponent(), layer.digest)) {
        const cause = `what the cluster has stored for ${spec.name} is not the content of the signed artifact ${spec.image.ref}`;
        throw new LadingError("unverified", cause);
      }
    }
    if (this.#passed.size >= MOST_VERDICTS) this.#passed.clear();
    this.#passed.add(keyFor(stored ?? layer.digest));
  }
}

/** A revert stores an artifact with today's CRDs, or with today's secrets. */
function isMadeFrom(stored: Component, signed: Component, signedDigest: string): boolean {
  const bare = ({ secrets: _, rolledBack: __, formatVersion: ___, ...rest }: Component) => rest;
  return stored.rolledBack?.digest === signedDigest || sameJson(bare(stored), bare(signed));
}
