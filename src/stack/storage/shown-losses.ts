import { digestOf, sha256 } from "../../base/digest.js";
import { canonicalJson, listAt, parseJson } from "../../base/json.js";
import type { Loss } from "../../install/policy/assess.js";
import { CONSENTS } from "../../install/policy/consents.js";
import { patchObject } from "../../kube/resources.js";
import { consentsIn } from "../api/approvals.js";
import type { Approval, Stack, StackContext } from "../api/stack.js";
import { RECORDS_MANAGER, stackAddress } from "../api/stack.js";
import { ifContentMissing, loadContent, storeContent } from "./content.js";

// An approval stays in the spec, and the controller plans again in every pass. So that `DeleteData` covers only what one
// plan showed, that plan's losses are stored as content, and an annotation ties them to the approvals.

/** `<digest of the approvals> <digest of the losses>`. It counts only while the spec has those very approvals. */
export const SHOWN_LOSSES_ANNOTATION = "lading.dev/shown-losses";

const digestOfApprovals = (approvals: readonly Approval[]) => sha256(canonicalJson(approvals)).slice(0, 16);

export function shownLossesDigest(stack: Stack | undefined): string | undefined {
  const [approvals, losses] = stack?.metadata.annotations?.[SHOWN_LOSSES_ANNOTATION]?.split(" ") ?? [];
  return approvals === digestOfApprovals(stack?.spec?.approvals ?? []) ? losses : undefined;
}

/** Stores the losses, and gives the annotation's value. Gives nothing if no approval is for deleting data. */
export async function storeShownLosses(
  context: StackContext,
  approvals: readonly Approval[],
  losses: ReadonlySet<Loss>,
) {
  if (!approvals.some(({ consent }) => consent === CONSENTS.deleteData.approval)) return undefined;
  const bytes = Buffer.from(canonicalJson({ formatVersion: 1, losses: [...losses].sort() }));
  await storeContent(context, new Map([[digestOf(bytes), bytes]]), new Set());
  return `${digestOfApprovals(approvals)} ${digestOf(bytes)}`;
}

/** What the Stack's `DeleteData` approvals cover, unless no plan has been run under them yet. If that is lost, nothing. */
export async function loadShownLosses(context: StackContext, stack: Stack): Promise<Set<Loss> | undefined> {
  const digest = shownLossesDigest(stack);
  if (digest === undefined) return undefined;
  const bytes = await loadContent(context, digest).catch(ifContentMissing);
  return new Set(listAt(bytes && parseJson(bytes.toString()), "losses").map(String));
}

/** An approval that was written by hand covers what the first plan under it shows. The caller holds the Lease. */
export async function pinShownLosses(
  context: StackContext,
  stack: Stack,
  contentID: string,
  losses: ReadonlySet<Loss>,
): Promise<void> {
  if (shownLossesDigest(stack) !== undefined || !consentsIn(stack, contentID).deleteData) return;
  const annotations = {
    [SHOWN_LOSSES_ANNOTATION]: await storeShownLosses(context, stack.spec?.approvals ?? [], losses),
  };
  const options = { manager: RECORDS_MANAGER, metadataOnly: true, signal: context.signal };
  await patchObject(context.cluster, stackAddress(context.name), { metadata: { annotations } }, options);
}
