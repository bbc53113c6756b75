import { beforeAll, expect, it } from "vitest";
import { LEASES } from "../../src/stack/lease/expiry.js";
import { readJson } from "../compatibility/support/release.js";
import { chartStack, hook } from "../install/hooks/support.js";
import { controlledSandbox } from "../support/controller.js";
import { fixture } from "../support/paths.js";
import { api, configMap, failure, job } from "../support/stack.js";

let box;
beforeAll(async () => {
  box = await controlledSandbox({ workloads: [{ name: "check", outcome: "failed" }] });
  await box.start();
  return box.stop;
});

it("skips hooks by an approval: one that its verdict names, or one that the CLI writes", async (context) => {
  const ns = "skipping";
  const other = api(box.cluster);
  const check = job(ns, "check", undefined, hook("pre-install,pre-upgrade"));
  const stack = await chartStack(box, ns, context);
  const pin = (version) => stack.pinChart([check, configMap(ns, "app", { version })]);
  await pin("1");
  const { message } = await failure(stack.apply());
  expect(message).toMatch(/the controller has stalled[\s\S]*--no-hooks=main/);
  await box.patchSpec(ns, { approvals: [JSON.parse(/spec\.approvals: (\{.*\})/.exec(message)?.[1])] });
  await box.verdict(ns);
  const { uid } = (await other.get(check)).metadata;

  // The Stack's CRD is as the first release installed it, which knows no such approval.
  await box.patchSpec(ns, { approvals: null });
  await other.apply(readJson(fixture("release-1/surface/stack-crd.json")), "lading");
  await pin("2");
  await stack.apply({ noHooks: true });
  expect((await other.get(configMap(ns, "app"))).data).toEqual({ version: "2" });
  expect((await other.get(check)).metadata.uid).toBe(uid);

  // The leader's Lease is as the first release writes it.
  const leader = { ...LEASES, metadata: { namespace: "lading-system", name: "controller.lading.dev" } };
  await other.patch(leader, { metadata: { annotations: { "lading.dev/schema-version": null } } });
  await pin("3");
  expect((await failure(stack.apply({ noHooks: true }))).message).toContain("controller is too old to skip hooks");
});
