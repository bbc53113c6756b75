import type { KubeObject } from "./object.js";

export type HookEvent = "install" | "upgrade" | "rollback" | "delete";

/** A Helm hook: an object that is created in one phase of a run, such as before an upgrade, and not kept in sync. */
export interface Hook {
  /** Such as `pre-install`. */
  phases: string[];
  weight: number;
  deletePolicies: string[];
}

export function hookOf({ metadata: { annotations } }: KubeObject): Hook | undefined {
  const words = (key: string) => (annotations?.[key] ?? "").toLowerCase().match(/[^\s,]+/g) ?? [];
  const phases = words("helm.sh/hook");
  if (phases.length === 0) return undefined;
  const policies = words("helm.sh/hook-delete-policy");
  const weight = annotations?.["helm.sh/hook-weight"] ?? "";
  return {
    phases,
    weight: /^[-+]?\d+$/.test(weight) ? Number(weight) : 0,
    deletePolicies: policies.length > 0 ? policies : ["before-hook-creation"],
  };
}

export function isTestHook(object: KubeObject): boolean {
  return hookOf(object)?.phases.every((phase) => /^test(-success|-failure)?$/.test(phase)) ?? false;
}
