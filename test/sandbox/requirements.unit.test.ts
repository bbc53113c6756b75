import { expect, test } from "vitest";
import { findMissingConfig } from "../../src/sandbox/fake-kubelet/requirements.js";

const metadata = { namespace: "shop" };
const OBJECTS = {
  "Secret here": { metadata, data: { "tls.crt": "" } },
  "ConfigMap here": { metadata, data: { text: "" }, binaryData: { bytes: "" } },
};
const check = (spec) => findMissingConfig({ metadata, spec }, async (kind, name) => OBJECTS[`${kind} ${name}`]);
const items = (...keys) => keys.map((key) => ({ key, path: key }));
const variable = (valueFrom) => ({
  env: [
    { name: "A", value: "a" },
    { name: "B", valueFrom },
  ],
});

test.each([
  [{ envFrom: [{ secretRef: { name: "here" } }, { configMapRef: { name: "here" } }] }, undefined],
  [{ envFrom: [{ secretRef: { name: "gone" } }] }, 'secret "gone" not found'],
  [{ envFrom: [{ configMapRef: { name: "gone" } }] }, 'configmap "gone" not found'],
  [{ envFrom: [{ secretRef: { name: "gone", optional: true } }] }, undefined],
  [variable({ fieldRef: { fieldPath: "metadata.name" } }), undefined],
  [variable({ secretKeyRef: { name: "here", key: "tls.crt" } }), undefined],
  [variable({ secretKeyRef: { name: "here", key: "toString" } }), "couldn't find key toString in Secret shop/here"],
  [variable({ secretKeyRef: { name: "here", key: "a", optional: true } }), undefined],
  [variable({ configMapKeyRef: { name: "gone", key: "a", optional: false } }), 'configmap "gone" not found'],
  [variable({ configMapKeyRef: { name: "here", key: "bytes" } }), "couldn't find key bytes in ConfigMap shop/here"],
])("a container with %j is held back by %s", async (container, cause) => {
  const blocker = await check({ containers: [{ name: "other" }, { name: "main", ...container }] });
  expect(blocker).toEqual(cause && { stage: "environment", messages: { main: cause } });
});

test.each([
  [{ emptyDir: {} }, undefined],
  [{ secret: { secretName: "gone" } }, 'secret "gone" not found'],
  [{ secret: { secretName: "gone", optional: true } }, undefined],
  [{ secret: { secretName: "here", items: items("tls.crt", "ca") } }, "references non-existent secret key: ca"],
  [{ secret: { secretName: "here", items: items("ca"), optional: true } }, undefined],
  [{ configMap: { name: "here", items: items("text", "bytes") } }, undefined],
  [{ configMap: { name: "here", items: items("a") } }, "configmap references non-existent config key: a"],
  [{ projected: { sources: [{ serviceAccountToken: {} }, { secret: { name: "gone" } }] } }, 'secret "gone" not found'],
  [{ projected: { sources: [{ configMap: { name: "gone", optional: true } }] } }, undefined],
  [
    { projected: { sources: [{ configMap: { name: "here", items: items("a") } }] } },
    "configmap references non-existent config key: a",
  ],
])("the volume %j is held back by %s, if a container mounts it", async (volume, cause) => {
  const volumes = [{ name: "files", ...volume }];
  const message = `MountVolume.SetUp failed for volume "files" : ${cause}`;
  for (const list of ["initContainers", "containers"]) {
    const blocker = await check({ volumes, [list]: [{ name: "main", volumeMounts: [{ name: "files" }] }] });
    expect(blocker).toEqual(cause && { stage: "mounting", message });
  }
  expect(await check({ volumes, containers: [{ name: "main" }] })).toBeUndefined();
});
