import { groupBy } from "../../../base/collections.js";
import type { Action, Change } from "../../../install/change.js";
import { dim, green, red, type Styled, yellow } from "../../terminal.js";

export const ACTIONS: Record<Action, { sign: string; paint: (text: string) => Styled; planned: string; done: string }> =
  {
    create: { sign: "+", paint: green, planned: "to create", done: "created" },
    update: { sign: "~", paint: yellow, planned: "to update", done: "updated" },
    replace: { sign: "±", paint: red, planned: "to replace", done: "replaced" },
    adopt: { sign: "←", paint: yellow, planned: "to adopt", done: "adopted" },
    delete: { sign: "-", paint: red, planned: "to delete", done: "deleted" },
    keep: { sign: "=", paint: dim, planned: "to keep", done: "kept" },
    unknown: { sign: "?", paint: yellow, planned: "not checked", done: "not checked beforehand" },
    unchanged: { sign: " ", paint: dim, planned: "unchanged", done: "unchanged" },
  };

/** Such as `2 to create, 1 unchanged`. */
export function countActions(changes: readonly Change[], tense: "planned" | "done"): string {
  const byAction = groupBy(changes, ({ action }) => action);
  return Object.entries(ACTIONS)
    .flatMap(([action, words]) => {
      const count = byAction.get(action as Action)?.length;
      return count ? `${count} ${words[tense]}` : [];
    })
    .join(", ");
}
