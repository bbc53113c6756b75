import { beforeAll, describe, expect, it } from "vitest";
import { rehearse } from "../../../src/operations/rehearse.js";
import { sharedSandbox } from "../../support/cluster.js";
import { api, configMap, failure, job, widget, widgetCrd } from "../../support/stack.js";
import { chartStack, hook, object } from "./support.js";

let env;
let other;
beforeAll(async () => {
  env = await sharedSandbox();
  other = api(env.cluster);
});

const RBAC = "rbac.authorization.k8s.io";
const CRDS = { apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"] };
const core = (resource) => ({ apiGroups: [""], resources: [resource], verbs: ["delete"] });

/** An account named `worker` with one rule. `metadata` can make hooks of them. */
function account(ns, rule, { isClusterWide = false, metadata = {} } = {}) {
  const kind = isClusterWide ? "ClusterRole" : "Role";
  const named = { name: ns, namespace: isClusterWide ? undefined : ns, ...metadata };
  return [
    object("v1", "ServiceAccount", { name: "worker", namespace: ns, ...metadata }),
    object(`${RBAC}/v1`, kind, named, { rules: [rule] }),
    object(`${RBAC}/v1`, `${kind}Binding`, named, {
      roleRef: { apiGroup: RBAC, kind, name: ns },
      subjects: [{ kind: "ServiceAccount", name: "worker", namespace: ns }],
    }),
  ];
}

function work(ns, phases) {
  const hookJob = job(ns, "work", undefined, hook(phases, { weight: "1" }));
  hookJob.spec.template.spec.serviceAccountName = "worker";
  return hookJob;
}

const claim = (namespace, name) =>
  object(
    "v1",
    "PersistentVolumeClaim",
    { namespace, name },
    { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
  );

/** The reasons for which removing the operator needs a consent on account of its hooks. */
async function risksOfRemoval(stack) {
  await stack.pin({});
  return (await stack.plan()).consents.flatMap(({ reason, isAboutHook }) => (isAboutHook ? reason : []));
}

describe.concurrent("a delete hook", () => {
  it("needs a consent if it may delete a CRD that is kept, and can be skipped if it fails", async (context) => {
    const ns = "hook-wipes";
    const rule = { ...CRDS, verbs: ["delete"], resourceNames: [widgetCrd(ns).metadata.name] };
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([widgetCrd(ns), ...account(ns, rule, { isClusterWide: true }), work(ns, "pre-delete")]);
    await stack.apply();
    const refusal = await failure(stack.uninstall());
    expect(refusal.code).toBe("consent-needed");
    expect(refusal.message).toMatch(/Job hook-wipes\/work .* \w+ widgets\.\S+ \(--delete-data or --no-hooks\)/);
    expect(refusal.hint).toMatch(/--delete-data=main.*--no-hooks=main/);
    expect(await other.get(work(ns, ""))).toBeUndefined();

    await env.setWorkloadsIn(ns, { outcome: "failed" });
    expect((await failure(stack.uninstall({ deleteData: true }))).message).toContain("--no-hooks=main skips");
    await stack.uninstall({ noHooks: true });
    await env.setWorkloadsIn(ns);
    expect(await other.get(widgetCrd(ns))).toBeDefined();
    expect([await other.get(work(ns, "")), await stack.object()]).toEqual([undefined, undefined]);
  });

  const widgets = {
    apiGroups: ["hook-may-resources.example.com"],
    resources: ["widgets"],
    verbs: ["deletecollection"],
  };
  const CASES = [
    ["claims", "pre-delete", core("persistentvolumeclaims"), "chart", /PersistentVolumeClaim \S+\/data$/],
    ["resources", "pre-delete", widgets, "hook", /Widget \S+\/mine$/],
    ["namespace", "post-delete", core("namespaces"), "hook", /Namespace hook-may-namespace, /],
    ["secrets", "post-delete", core("secrets"), "cluster", /Secret \S+\/password$/],
    ["harmless", "pre-delete", core("configmaps"), "chart", undefined],
    ["revoked", "post-delete", core("persistentvolumeclaims"), "chart", undefined],
  ];
  it.for(CASES)("is judged by its account's rights: %s", async ([name, phase, rule, madeBy, expected], context) => {
    const ns = `hook-may-${name}`;
    const rights = account(ns, rule, { metadata: madeBy === "hook" ? hook(phase) : {} });
    const stack = await chartStack(env, ns, context);
    const crds = name === "resources" ? [widgetCrd(ns)] : [];
    await stack.pinChart([...crds, ...(madeBy === "cluster" ? [] : rights), work(ns, phase)]);
    await stack.apply();
    await other.apply([
      claim(ns, "data"),
      object("v1", "Secret", { namespace: ns, name: "password" }),
      ...crds.map(() => widget(ns, "mine")),
      ...(madeBy === "cluster" ? rights : []),
    ]);
    expect(await risksOfRemoval(stack)).toEqual(expected ? [expect.stringMatching(expected)] : []);
  });

  it("is judged by the chart's own roles for someone who may not list the cluster's", async (context) => {
    const ns = "hook-unlisted";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([...account(ns, core("persistentvolumeclaims")), work(ns, "pre-delete")]);
    await stack.apply();
    await other.apply(claim(ns, "data"));
    const body = { kind: "Status", status: "Failure", reason: "Forbidden", code: 403, message: "forbidden" };
    stack.proxy.fault = ({ path }) => (/\/(cluster)?role(binding)?s$/.test(path) ? { status: 403, body } : undefined);
    expect(await risksOfRemoval(stack)).toEqual([expect.stringContaining(`${ns}/data`)]);
    expect(stack.warnings()).toContain("you may not list all role bindings");
  });

  it("does not start if data has appeared since the plan", async (context) => {
    const ns = "hook-late-data";
    const stack = await chartStack(env, ns, context);
    await stack.pinChart([...account(ns, core("persistentvolumeclaims")), work(ns, "pre-delete")]);
    await stack.apply();
    stack.beforeWriteOf("status", () => other.apply(claim(ns, "late")));
    expect((await failure(stack.uninstall())).message).toMatch(/hook-late-data\/late, which is more than the plan/);
    expect(await other.get(work(ns, ""))).toBeUndefined();
  });
});

it.concurrent("a rollback hook that may rewrite CRDs needs a consent", async (context) => {
  const ns = "hook-rewrites";
  const options = { isClusterWide: true, metadata: hook("pre-rollback") };
  const hooks = [...account(ns, { ...CRDS, verbs: ["patch"] }, options), work(ns, "pre-rollback")];
  const stack = await chartStack(env, ns, context);
  for (const version of ["1", "2"]) {
    await stack.pinChart([...hooks, configMap(ns, "app", { version })], { crds: [widgetCrd(ns)] });
    await stack.apply();
  }
  expect((await failure(stack.rollback())).message).toMatch(
    /may rewrite CRDs .*: widgets\.hook-rewrites\.example\.com \(--delete-data or --no-hooks\)/,
  );
  expect(await stack.traceOf(() => stack.rollback({ deleteData: true }))).toContain("+work +app");

  // The rehearsed rollback also removes an operator, whose delete hook has no account and so could never finish.
  const wipe = job(ns, "wipe", undefined, hook("pre-delete"));
  wipe.spec.template.spec.serviceAccountName = "missing";
  const others = { added: [configMap(ns, "added"), wipe] };
  await stack.pinChart([...hooks, configMap(ns, "app", { version: "3" })], { crds: [widgetCrd(ns)], others });
  expect((await rehearse({ dir: stack.dir, kubeconfig: env.kubeconfig })).rollback).toMatchObject({
    outcome: "done",
    consents: [{ consent: "deleteData", operator: "main" }],
  });
});
