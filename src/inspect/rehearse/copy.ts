import { untilAborted } from "../../base/async/deadline.js";
import { describeObject, LadingError } from "../../base/errors.js";
import { silent } from "../../base/events.js";
import { canonicalJson } from "../../base/json.js";
import { listSome } from "../../base/text.js";
import { crdAddress, versionNames } from "../../install/crds.js";
import { getObject } from "../../kube/resources.js";
import { idOf, refOf } from "../../manifest/object.js";
import { describeRemoval, removedApiOf } from "../../manifest/removed-apis.js";
import { findControlPlane } from "../../sandbox/control-plane/programs.js";
import { type SandboxInfo, send } from "../../sandbox/protocol.js";
import type { StackContext } from "../../stack/api/stack.js";
import { ensureNamespaces, installCrds, schemasInForce } from "../scratch-cluster.js";
import { failed, rehearseChange, type StepResult, specFor } from "./change.js";
import type { AffectedKind, ClusterSnapshot, LoadedSpec } from "./cluster-snapshot.js";
import { copyResources, readLiveKind } from "./live-resources.js";

/** A sandbox that holds a copy of a cluster's CRDs, resources and revision. */
export class ClusterCopy {
  /** Its cluster is the sandbox. */
  readonly context: StackContext;
  readonly #snapshot: Pick<ClusterSnapshot, "current" | "crds" | "namespaces" | "affected">;
  readonly #dir: string;
  #kubernetes: string;

  constructor(
    context: StackContext,
    sandbox: SandboxInfo,
    snapshot: Pick<ClusterSnapshot, "current" | "crds" | "namespaces" | "affected">,
  ) {
    this.context = { ...context, secrets: "made-up" };
    this.#snapshot = snapshot;
    this.#dir = sandbox.dir;
    this.#kubernetes = sandbox.kubernetes;
  }

  /** The version that the sandbox runs now. */
  get kubernetes(): string {
    return this.#kubernetes;
  }

  async copyObjects(): Promise<void> {
    const { cluster, signal } = this.context;
    await copyResources(cluster, this.#snapshot.affected, this.context);
    await installCrds(cluster, this.#snapshot.crds, signal);
    await ensureNamespaces(cluster, this.#snapshot.namespaces, signal);
  }

  async installCurrent(): Promise<void> {
    const { current } = this.#snapshot;
    if (!current) return;
    this.context.report({ type: "note", message: `Installing revision ${current.revision} in the sandbox.` });
    const { outcome, message = "" } = await this.apply(current);
    if (outcome !== "failed") return;
    throw new LadingError(
      "rehearsal-failed",
      `the cluster's revision ${current.revision} does not install in a sandbox`,
      {
        details: [message],
      },
    );
  }

  async apply(spec: LoadedSpec): Promise<StepResult> {
    const result =
      unservedBy(spec, this.#kubernetes) ?? (await rehearseChange(this.context, async () => specFor(spec)));
    await schemasInForce(this.context.cluster, this.context.signal);
    return result;
  }

  /** Restarts the API server and the controllers at this version, on the same etcd. `running` is what is installed. */
  async upgradeKubernetes(kubernetes: string, running: LoadedSpec | undefined): Promise<StepResult> {
    const { signal, report } = this.context;
    const servers = await findControlPlane({ kubernetes, signal, report });
    report({ type: "note", message: `Restarting the sandbox with Kubernetes ${servers.kubernetes}.` });
    return (
      (running && unservedBy(running, kubernetes)) ??
      this.withoutLoss(async () => {
        const restarted = await untilAborted(send(this.#dir, { type: "upgrade", ...servers }), signal);
        if (!restarted) throw new LadingError("sandbox-failed", "the sandbox stopped while it was upgraded");
        this.#kubernetes = restarted.kubernetes;
        return { outcome: "done", consents: [] };
      })
    );
  }

  /** Runs a step that must leave every copied resource as it is. */
  async withoutLoss(step: () => Promise<StepResult>): Promise<StepResult> {
    const contents = async () =>
      new Map(
        (await this.readKinds()).flatMap(({ resources }) =>
          resources.map(({ object }) => [idOf(refOf(object)), canonicalJson(object)]),
        ),
      );
    const before = await contents();
    const result = await step();
    await schemasInForce(this.context.cluster, this.context.signal);
    const after = await contents();
    const changed = [...before].flatMap(([id, content]) => (after.get(id) === content ? [] : id));
    return changed.length === 0
      ? result
      : { ...result, outcome: "failed", message: `it changed or removed ${listSome(changed)}` };
  }

  /** The copied resources as the sandbox gives them now, with their CRDs. Their writers are still the cluster's. */
  async readKinds(kinds: readonly AffectedKind[] = this.#snapshot.affected): Promise<AffectedKind[]> {
    const { cluster, signal } = this.context;
    const found: AffectedKind[] = [];
    for (const kind of kinds.filter(({ resources }) => resources.length > 0)) {
      const crd = await getObject(cluster, crdAddress(kind.crd.metadata.name ?? ""), { signal });
      if (!crd || versionNames(crd, "served").length === 0) continue;
      const copied = new Map(kind.resources.map(({ object, writers }) => [idOf(refOf(object)), writers]));
      const live = await readLiveKind(cluster, crd, { signal, report: silent });
      const resources = live.resources.flatMap(({ object }) => {
        const writers = copied.get(idOf(refOf(object)));
        return writers ? { object, writers } : [];
      });
      found.push({ ...kind, ...live, resources });
    }
    return found;
  }
}

/** A failure if the spec has objects whose API this Kubernetes has removed. An apply would wait for it to be served. */
export function unservedBy({ desired }: LoadedSpec, kubernetes: string): StepResult | undefined {
  const lines = desired.items.flatMap(({ operator, ref }) => {
    const removed = removedApiOf(ref, kubernetes);
    return removed ? `${operator} has ${describeObject(ref)} as ${describeRemoval(removed)}` : [];
  });
  return lines.length > 0 ? failed(lines.join("\n")) : undefined;
}
