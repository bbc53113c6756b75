// Changes that come with every upgrade or adoption, and that a reviewer need not read one by one.

import { groupBy } from "../../../base/collections.js";
import { plural } from "../../../base/text.js";
import type { Change, FieldChange } from "../../../install/change.js";
import { countActions } from "./actions.js";

const OWNERSHIP_MARK =
  /^metadata\.(labels|annotations)\["(meta\.helm\.sh\/.*|app\.kubernetes\.io\/managed-by|argocd\.argoproj\.io\/(tracking-id|instance)|(helm|kustomize)\.toolkit\.fluxcd\.io\/name(space)?)"\]$/;

const LABEL = /(^|\.)metadata\.(labels|annotations)[.[]/;
const STANDARD_VERSION_LABEL = /^metadata\.labels\["(app\.kubernetes\.io\/version|helm\.sh\/chart)"\]$/;
const VERSION = /v?\d+(\.\d+)+([-+_][\w.-]+)?/g;

function foldedAs({ path, before, after }: FieldChange): "version label" | "ownership mark" | undefined {
  if (OWNERSHIP_MARK.test(path)) return "ownership mark";
  if (before === undefined && STANDARD_VERSION_LABEL.test(path)) return "version label";
  if (!LABEL.test(path) || typeof before !== "string" || typeof after !== "string") return undefined;
  // An address or a ratio has dots and digits too, so the key must say what it holds.
  const isVersion =
    /(version|chart|release)"?\]?$/i.test(path) && before.replace(VERSION, "") === after.replace(VERSION, "");
  return isVersion ? "version label" : undefined;
}

/** Fewer objects than this are listed, also if nothing else changes in them. */
const FEWEST_TO_FOLD = 4;

/** One operator's changes without those fields, and a line that counts what was left out. Drift is never folded. */
export function foldChanges(changes: readonly Change[]): { shown: Change[]; remark: string | undefined } {
  const folded = changes.flatMap(({ fields = [], drift }) =>
    drift ? [] : fields.flatMap((field) => foldedAs(field) ?? []),
  );
  const trimmed = changes.map((change) =>
    change.drift ? change : { ...change, fields: (change.fields ?? []).filter((field) => !foldedAs(field)) },
  );
  const isPlain = ({ action, fields, notes, restarts, drift }: Change, at: number) =>
    !fields?.length &&
    !notes &&
    !restarts &&
    !drift &&
    (action === "adopt" || (action === "update" && changes[at]?.fields !== undefined));
  const plain = trimmed.filter(isPlain);
  const hidden = plain.length >= FEWEST_TO_FOLD ? plain : [];
  const fields = [...groupBy(folded, (kind) => kind)].map(([kind, { length }]) => plural(length, kind)).join(" and ");
  const objects = hidden.length > 0 ? `${countActions(hidden, "planned")} with no ${fields ? "other " : ""}change` : "";
  const parts = [fields, objects].filter(Boolean);
  return {
    shown: trimmed.filter((change) => !hidden.includes(change)),
    remark: parts.length > 0 ? `not shown without --all: ${parts.join(", and ")}` : undefined,
  };
}
