import { entriesOf } from "../../install/apply/field-sets.js";
import type { Stack } from "./stack.js";

/** How each tool shows on an object that it applies: by its field manager, or by a label or annotation. */
const TOOLS = [
  {
    name: "Argo CD",
    manager: /^argocd-(application-)?controller$/,
    mark: /^argocd\.argoproj\.io\/(tracking-id|instance)$/,
  },
  { name: "Flux", manager: /^(kustomize|helm)-controller$/, mark: /^(kustomize|helm)\.toolkit\.fluxcd\.io\/name$/ },
];

/** The GitOps tool that delivers this Stack, if one does. */
export function deliveredBy(stack: Stack): string | undefined {
  const marks = Object.keys({ ...stack.metadata.labels, ...stack.metadata.annotations });
  return TOOLS.find(
    ({ manager, mark }) =>
      marks.some((key) => mark.test(key)) || entriesOf(stack).some((entry) => manager.test(entry.manager ?? "")),
  )?.name;
}
