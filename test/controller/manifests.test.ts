import { expect, it } from "vitest";
import { lading } from "../support/cli.js";
import { sharedSandbox } from "../support/cluster.js";

const IMAGE = "registry.example.com/lading:1";

it("prints a Deployment that the restricted Pod Security profile admits", async () => {
  const { items } = JSON.parse((await lading(["controller", "manifests", "--image", IMAGE, "-o", "json"])).stdout);
  const { spec } = items.find(({ kind }) => kind === "Deployment").spec.template;
  const { kubectl } = await sharedSandbox();
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await kubectl(
    ["apply", "-f", "-"],
    [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "restricted", labels } },
      {
        apiVersion: "v1",
        kind: "ServiceAccount",
        metadata: { name: spec.serviceAccountName, namespace: "restricted" },
      },
    ],
  );
  const create = (spec) =>
    kubectl(["create", "--dry-run=server", "-n", "restricted", "-f", "-"], {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "one" },
      spec,
    });
  await create(spec);
  await expect(create({ ...spec, securityContext: {} })).rejects.toThrow("violates PodSecurity");

  const [{ image, resources, livenessProbe, readinessProbe }] = spec.containers;
  expect([image, livenessProbe.httpGet.path, readinessProbe.httpGet.path]).toEqual([IMAGE, "/healthz", "/readyz"]);
  expect(Object.keys(resources.limits)).toEqual(["cpu", "memory"]);
});

it.each([
  [["manifests"], "--image"],
  [["manifests", "--image", "https://example.com/lading"], "Expected an image"],
  [["run", "--verify-issuer", "https://example.com"], "both --verify-subject and --verify-issuer"],
  [["manifests", "--image", IMAGE, "--no-transparency-log"], "give --verify-key"],
  [["image", "--push", "lading:1"], "is not a registry's host"],
  [["image", "--push", IMAGE, "--base=--insecure"], "is not an image"],
  [["image", "--push", IMAGE, "--platform", "windows/amd64"], "linux/amd64 or linux/arm64"],
  [["run", "--listen", "8080"], "Expected HOST:PORT"],
  [["run", "--listen", "127.0.0.1:70000"], "Expected HOST:PORT"],
])("refuses controller %j", async (args, cause) => {
  expect(await lading(["controller", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
