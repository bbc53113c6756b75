import { describe, expect, it } from "vitest";
import { findImages } from "../../src/render/images.js";
import { corpusObjects } from "../support/crds.js";
import { hasCorpus } from "../support/paths.js";

const digest = `sha256:${"a".repeat(64)}`;
const pod = (container) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "a" },
  spec: { initContainers: [{ name: "a", ...container }] },
});
const configMap = (data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data });
const found = (...objects) => findImages(objects).map(({ image, uses }) => `${uses[0].source} ${image}`);

describe("images", () => {
  it("are found in containers, arguments, variables, ConfigMaps and custom resources", () => {
    const container = {
      image: "a",
      args: ["--helper=example.com/b:1", "-shell-image", "busybox:1.36"],
      env: [{ name: "SIDECAR_IMAGE", value: "library/c" }],
    };
    const custom = {
      apiVersion: "example.com/v1",
      kind: "Db",
      metadata: { name: "a" },
      spec: { imageName: "postgres:17" },
    };
    expect(
      found(
        pod(container),
        configMap({ "a.json": `{"images": ["localhost:5000/d@${digest}"], "image": "e:2"}` }),
        custom,
      ),
    ).toEqual([
      "container a",
      "argument busybox:1.36",
      "configmap e:2",
      "argument example.com/b:1",
      "environment library/c",
      `configmap localhost:5000/d@${digest}`,
      "field postgres:17",
    ]);
  });

  it("are not seen in addresses, label keys, comments or samples", () => {
    const args = [
      "--listen=localhost:8080",
      "--url=https://example.com/a:b",
      "--label=example.com/name",
      "--pull-image=true",
      "db.example.com:5432",
    ];
    expect(found(pod({ args }), configMap({ _example: "example.com/a:1", a: "# example.com/b:1" }))).toEqual([]);
  });

  it.skipIf(!hasCorpus)("include those that Tekton passes as arguments and Knative keeps in a ConfigMap", () => {
    const from = (source, ...release) =>
      findImages(corpusObjects(...release)).filter(({ uses }) => uses.some((use) => use.source === source));
    expect(from("argument", "tekton-pipelines", "v1.6.2")).toHaveLength(6);
    expect(from("configmap", "knative-serving", "v1.15.0").map(({ image }) => image)).toEqual([
      expect.stringContaining("/queue@sha256:"),
    ]);
  });
});
