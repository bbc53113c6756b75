import { rbac } from "../../src/operations/rbac.js";

/** A kubeconfig for an account that has exactly the roles that `lading rbac` prints for the stack's present pins. */
export async function accountFor(box, stack, purpose, environment?, roles?) {
  const name = `${stack.name}-${purpose}`;
  const subjects = [{ kind: "ServiceAccount", namespace: "default", name }];
  const manifests = rbac({ dir: stack.dir, for: purpose, subjects, environment, name: roles });
  await box.kubectl(["apply", "--server-side", "--field-manager=security-team", "-f", "-"], manifests);
  return box.accountKubeconfig("default", name);
}

/** What a plan does to each object, and which consents it needs. */
export const actionsOf = ({ changes, consents, hasChanges }) => ({
  hasChanges,
  changes: changes
    .map(({ action, kind, name, drift, restarts }) => [action, kind, name, drift && "drift", restarts && "restarts"])
    .map((words) => words.filter(Boolean).join(" "))
    .sort(),
  consents: consents.map(({ consent, reason }) => `${consent}: ${reason}`),
});
