import { createHash } from "node:crypto";
import { mapLimited } from "../../base/concurrency.js";
import { backoff, pause } from "../../base/deadline.js";
import { LadingError } from "../../base/errors.js";
import { listAt, textAt, withValueAt } from "../../base/json.js";
import { isApiError, tolerate } from "../../kube/api-error.js";
import {
  CRDS,
  getObject,
  groupVersionPath,
  listObjects,
  listPages,
  patchObject,
  type ResourceType,
} from "../../kube/resources.js";
import type { KubeObject } from "../../manifest/object.js";
import { foldManagers, repairVersions } from "../apply/managed-fields.js";
import { crdAddress, crdVersion, typeDefinedBy, versionNames } from "../crds.js";
import type { DesiredObject, Step } from "../model.js";
import { dropsConversion } from "../plan/object/crd.js";
import { allows } from "../policy/consents.js";
import { addressOf } from "../resource-types.js";
import { type Runner, reportObject } from "./runner.js";
import { CRD_LAG_MILLISECONDS, writeObject } from "./write.js";

/** Does what a live CRD needs before the wanted one can be applied over it. */
export async function prepareCrd(runner: Runner, { item, migrate, change }: Step, live: KubeObject): Promise<void> {
  const { cluster, owner, signal } = runner;
  const address = crdAddress(item.ref.name);
  if (change.action === "replace") {
    const resources = await listObjects(cluster, { type: typeDefinedBy(live) }, { signal, metadataOnly: true });
    if (resources.length === 0 || allows(runner.consents, "deleteData", item.operator)) return;
    throw new LadingError("consent-needed", "it must be replaced, and has gained resources since the plan was made");
  }
  if (migrate) await migrateResources(runner, item, live, migrate);
  if (!dropsConversion(live, item.object, owner)) return;
  // The bundle that someone injected would stay behind, and make the result invalid.
  const patch = { spec: { conversion: { strategy: "None", webhook: null } } };
  await runner.write(() =>
    patchObject(cluster, address, patch, { manager: owner.manager, signal, metadataOnly: true }),
  );
  await runner.write(() => foldManagers(runner, address, item.object, false));
}

/**
 * Rewrites every resource in a version that stays, moves its managedFields there, and only then tells the server that
 * nothing is stored in the removed ones. Each step can be repeated, so a run that is cut short loses nothing.
 */
async function migrateResources(
  runner: Runner,
  item: DesiredObject,
  found: KubeObject,
  removed: string[],
): Promise<void> {
  const { cluster, signal } = runner;
  const address = crdAddress(item.ref.name);
  const staying = (crd: KubeObject) => versionNames(crd, "served").filter((version) => !removed.includes(version));
  let live = found;
  if (versionNames(live, "storage").some((version) => removed.includes(version)) || staying(live).length === 0) {
    const leaving = removed.map((version) => withValueAt(crdVersion(found, version), ["storage"], false));
    live = withValueAt(item.object, ["spec", "versions"], [...listAt(item.object, "spec", "versions"), ...leaving]);
    await writeObject(runner, { item: { ...item, object: live }, type: CRDS });
  }
  const [storage = ""] = versionNames(live, "storage");
  const type = typeDefinedBy(live, staying(live).includes(storage) ? storage : staying(live)[0]);
  reportObject(runner, item, "waiting", `has its resources rewritten as ${storage}`);
  await untilStoredAs(runner, type, storage);
  await rewriteAll(runner, type, live === found ? undefined : found);

  const current = await getObject(cluster, address, { signal });
  const storedVersions = listAt(current, "status", "storedVersions").filter(
    (version) => !removed.includes(`${version}`),
  );
  const status = { ...address, subresource: "status" };
  await runner.write(() =>
    patchObject(cluster, status, { status: { storedVersions } }, { signal, metadataOnly: true }),
  );
}

/** A busy operator changes its resources all the time. Its writes are in the new version too, so more passes prove no more. */
const MOST_PASSES = 3;

/**
 * A rewrite changes the resourceVersion only if the stored bytes change, so a pass without a change is the proof. But
 * the `former` CRD may answer for a while. It lacks a new version, and in one that it has, it proves nothing.
 */
async function rewriteAll(runner: Runner, type: ResourceType, former: KubeObject | undefined): Promise<void> {
  const settledAt = former ? performance.now() + CRD_LAG_MILLISECONDS : 0;
  const wasServed = former && versionNames(former, "served").some((name) => type.apiVersion.endsWith(`/${name}`));
  for (let passes = 0, attempt = 0; passes < MOST_PASSES; ) {
    const isSettling = performance.now() < settledAt;
    const pass = rewritePass(runner, type);
    const result = await (isSettling ? pass.catch(tolerate("not-served")) : pass);
    if (result === "empty") return;
    if (!result || (isSettling && wasServed)) await pause(backoff(attempt++, 50, 1000), runner.signal);
    else if (result === "unchanged") return;
    else passes++;
  }
}

async function rewritePass(runner: Runner, type: ResourceType): Promise<"empty" | "unchanged" | "changed"> {
  const { cluster, signal } = runner;
  const changes: boolean[] = [];
  for await (const page of listPages(cluster, { type }, { signal, metadataOnly: true })) {
    await mapLimited(page.items, 8, async ({ metadata: { namespace, name = "", resourceVersion } }) => {
      const resource = addressOf(type, { namespace, name });
      await runner.write(() => repairVersions(runner, resource));
      const rewrite = () =>
        patchObject(cluster, resource, {}, { signal, metadataOnly: true }).catch(tolerate("not-found"));
      const rewritten = await runner.write(rewrite);
      if (rewritten) changes.push(rewritten.metadata.resourceVersion !== resourceVersion);
    });
  }
  return changes.includes(true) ? "changed" : changes.length > 0 ? "unchanged" : "empty";
}

/** Discovery shows a hash of the version that a kind is stored in. It can be a little ahead of what is served. */
async function untilStoredAs({ cluster, signal }: Runner, type: ResourceType, storage: string): Promise<void> {
  const group = type.apiVersion.split("/")[0];
  const hash = createHash("sha256")
    .update(`${group}/${storage}/${type.kind}`)
    .digest()
    .subarray(0, 8)
    .toString("base64");
  for (let attempt = 0; ; attempt++) {
    try {
      const list = await cluster.request({ path: groupVersionPath(type.apiVersion), signal });
      const entry = listAt(list, "resources").find((resource) => textAt(resource, "name") === type.plural);
      if (entry && (textAt(entry, "storageVersionHash") ?? hash) === hash) return;
    } catch (error) {
      if (!isApiError(error, "not-served")) throw error;
    }
    await pause(backoff(attempt, 20, 1000), signal);
  }
}
