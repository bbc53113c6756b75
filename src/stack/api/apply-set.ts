import { compareText, unique } from "../../base/collections.js";
import { sameJson } from "../../base/json.js";
import { VERSION } from "../../base/version.js";
import type { Session } from "../../install/model.js";
import { applyObject } from "../../kube/resources.js";
import { groupKindOf } from "../../manifest/object.js";
import { INSTALL_MANAGER } from "./conditions.js";
import { STACKS, type Stack, type StackContext, stackAddress } from "./stack.js";

/** KEP-3659: the parent says where its members may be, before any of them is written. */
export async function describeApplySet(
  { cluster, name, signal }: StackContext,
  stack: Stack,
  session: Session,
): Promise<void> {
  const refs = [...session.target.items, ...session.inventory.entries.values()].map(({ ref }) => ref);
  const listed = (values: string[]) => unique(values).sort(compareText).join(",");
  const labels = { "applyset.kubernetes.io/id": session.owner.applySet };
  const annotations = {
    "applyset.kubernetes.io/tooling": `lading/v${VERSION}`,
    "applyset.kubernetes.io/contains-group-kinds": listed(refs.map(groupKindOf)),
    "applyset.kubernetes.io/additional-namespaces": listed(refs.flatMap(({ namespace }) => namespace ?? [])),
  };
  const { metadata } = stack;
  const holds = (live: object | undefined, wanted: object) => sameJson({ ...live, ...wanted }, live);
  if (holds(metadata.labels, labels) && holds(metadata.annotations, annotations)) return;
  const body = {
    apiVersion: STACKS.apiVersion,
    kind: STACKS.kind,
    metadata: { name, uid: metadata.uid, labels, annotations },
  };
  await applyObject(cluster, stackAddress(name), body, {
    manager: INSTALL_MANAGER,
    force: true,
    metadataOnly: true,
    signal,
  });
}
