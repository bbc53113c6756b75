import { retry } from "../../base/async/retry.js";
import { sha256 } from "../../base/digest.js";
import { canonicalJson, listAt, parseJson } from "../../base/json.js";
import type { Loss } from "../../install/policy/assess.js";
import { CONSENTS } from "../../install/policy/consents.js";
import { isApiError } from "../../kube/api-error.js";
import { patchObject } from "../../kube/resources.js";
import type { Approval, Stack, StackContext } from "../api/stack.js";
import { RECORDS_MANAGER, requireStack, stackAddress } from "../api/stack.js";
import { createBlob } from "./content/blob.js";
import { ifContentMissing, loadContent, storeContent } from "./content/chunks.js";

// An approval stays in the spec, and the controller plans again in every pass. A `DeleteData` approval must cover only
// what one plan showed, so that plan's losses are stored as content, and an annotation ties them to the approval.

/**
 * Comma-separated pairs of `<key of the approvals> <digest of their losses>`. A pair counts while the spec has those
 * approvals.
 */
export const SHOWN_LOSSES_ANNOTATION = "lading.dev/shown-losses";

/**
 * Identifies the `DeleteData` approvals for this content, if there are any. Editing other approvals does not change it.
 */
function keyOf(approvals: readonly Approval[] = [], contentID: string): string | undefined {
  const own = approvals.filter((one) => one.contentID === contentID && one.consent === CONSENTS.deleteData.approval);
  return own.length > 0 ? sha256(canonicalJson(own)).slice(0, 16) : undefined;
}

/** The digests of the stored losses that still count, by the key of their approvals. */
export function shownLossesIn(stack: Stack | undefined): Map<string, string> {
  const approvals = stack?.spec?.approvals ?? [];
  const keys = approvals.map(({ contentID }) => keyOf(approvals, contentID));
  const pairs = stack?.metadata.annotations?.[SHOWN_LOSSES_ANNOTATION]?.split(",").map((pair) => pair.split(" ")) ?? [];
  return new Map(pairs.flatMap(([key = "", digest = ""]) => (keys.includes(key) ? [[key, digest]] : [])));
}

/** Stores the losses, and gives their pair for the annotation. Gives nothing if no approval is for deleting data. */
export async function storeShownLosses(
  context: StackContext,
  approvals: readonly Approval[] | undefined,
  contentID: string,
  losses: ReadonlySet<Loss>,
): Promise<string | undefined> {
  const key = keyOf(approvals, contentID);
  if (key === undefined) return undefined;
  const bytes = Buffer.from(canonicalJson({ formatVersion: 1, losses: [...losses].sort() }));
  const blob = createBlob(bytes);
  await storeContent(context, new Map([[blob.digest, blob]]), new Set());
  return `${key} ${blob.digest}`;
}

/**
 * What the `DeleteData` approvals for this content cover. Gives `undefined` if no plan has been made under them yet,
 * and an empty set if the stored list is lost.
 */
export async function loadShownLosses(
  context: StackContext,
  stack: Stack,
  contentID: string,
): Promise<Set<Loss> | undefined> {
  const digest = shownLossesIn(stack).get(keyOf(stack.spec?.approvals, contentID) ?? "");
  if (digest === undefined) return undefined;
  const bytes = await loadContent(context, digest).catch(ifContentMissing);
  return new Set(listAt(bytes && parseJson(bytes.toString()), "losses").map(String));
}

/** Limits a hand-written approval to the losses of the first plan under it. The caller holds the Lease. */
export async function recordShownLosses(
  context: StackContext,
  stack: Stack,
  contentID: string,
  losses: ReadonlySet<Loss>,
): Promise<void> {
  const { cluster, name, signal } = context;
  const key = keyOf(stack.spec?.approvals, contentID);
  if (key === undefined || shownLossesIn(stack).has(key)) return;
  const pair = await storeShownLosses(context, stack.spec?.approvals, contentID, losses);
  // The CLI writes this annotation without the Lease, and its pair must not be overwritten.
  async function addPair(): Promise<void> {
    const live = await requireStack(context);
    if (shownLossesIn(live).has(key ?? "")) return;
    const pairs = [...[...shownLossesIn(live)].map((other) => other.join(" ")), pair];
    const { resourceVersion } = live.metadata;
    const metadata = { resourceVersion, annotations: { [SHOWN_LOSSES_ANNOTATION]: pairs.join(",") } };
    await patchObject(
      cluster,
      stackAddress(name),
      { metadata },
      { manager: RECORDS_MANAGER, metadataOnly: true, signal },
    );
  }
  await retry(addPair, { when: (error) => isApiError(error, "conflict"), signal, firstDelay: 5 });
}
