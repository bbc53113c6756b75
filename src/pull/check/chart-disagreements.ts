import { environmentNames, resolveConfig } from "../../project/config/config.js";
import { copiesOf } from "../../project/copies.js";
import { capturesOf, digestOfNeeds, neededBy } from "../../project/needs.js";
import { lockedCopyOf, type Workspace } from "../../project/workspace.js";
import type { Disagreement } from "./disagreement.js";

/** The charts that were rendered for other `needs`, or another `substitute`, than the config now has. */
export function chartDisagreements(workspace: Workspace): Disagreement[] {
  const { file, lock } = workspace;
  const entries = Object.values(lock?.operators ?? {}).flatMap((copies) => Object.values(copies));
  if (!entries.some(({ resolved }) => resolved?.needs ?? resolved?.variables)) return [];
  const found = new Map<string, Disagreement>();
  for (const environment of [undefined, ...environmentNames(file)]) {
    const config = resolveConfig(file, environment);
    const copies = copiesOf(file, config, lock);
    const pinned = (name: string) => copies.find(({ operator }) => operator.name === name);
    for (const copy of copies) {
      const { needs, variables } = lockedCopyOf(workspace, copy)?.resolved ?? {};
      const { name: operator, substitute } = copy.operator;
      const names = needs ? neededBy(config, copy.operator) : [];
      const needed = names.map(pinned).map((other) => other && lockedCopyOf(workspace, other));
      const hasOtherNeeds = needs && !needs.includes(digestOfNeeds([...needed, ...capturesOf(config, lock, names)]));
      const cause = hasOtherNeeds
        ? "before the operators that it needs, or their captures, changed"
        : variables === "literal" && substitute && "without `substitute`";
      const message = `${operator} ${copy.key} was rendered ${cause}`;
      if (cause) found.set(message, { kind: "config", operator, file: file.name, message });
    }
  }
  return [...found.values()];
}
