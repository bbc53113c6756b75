import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { PROGRAMS } from "../../src/tools/catalog.js";
import { lading } from "../support/cli.js";
import { sharedSandbox } from "../support/cluster.js";
import { root } from "../support/paths.js";

const IMAGE = "registry.example.com/lading:1";

it("prints a Deployment that the restricted Pod Security profile admits, and that agrees with the Dockerfile", async () => {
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

  const [{ image, args, resources, livenessProbe, readinessProbe }] = spec.containers;
  expect([image, livenessProbe.httpGet.path, readinessProbe.httpGet.path]).toEqual([IMAGE, "/healthz", "/readyz"]);
  expect(Object.keys(resources.limits)).toEqual(["cpu", "memory"]);
  const dockerfile = readFileSync(join(root, "Dockerfile"), "utf8");
  expect(JSON.parse(/^CMD (.*)/m.exec(dockerfile)[1])).toEqual(args);
  expect(dockerfile).toContain(`USER ${spec.securityContext.runAsUser}:`);
  expect(dockerfile).toContain(`HELM_VERSION=${PROGRAMS.helm.pins[0]}\n`);
});

it.each([
  [["manifests"], "--image"],
  [["manifests", "--image", "https://example.com/lading"], "Expected an image"],
  [["run", "--listen", "8080"], "Expected HOST:PORT"],
  [["run", "--listen", "127.0.0.1:70000"], "Expected HOST:PORT"],
])("refuses controller %j", async (args, cause) => {
  expect(await lading(["controller", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
