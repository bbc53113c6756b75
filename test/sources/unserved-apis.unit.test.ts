import { expect, it } from "vitest";
import { hideUnservedApis } from "../../src/sources/helm/templates/unserved-apis.js";

const has = (api) => `{{ if $.Capabilities.APIVersions.Has "${api}" }}apiVersion: "${api}"{{ end }}`;

it.each([
  [has("policy/v1beta1"), "1.34.3", [], 1],
  [has("policy/v1beta1"), "1.24.0", [], 0],
  [has("extensions/v1beta1"), "1.22.0", [], 1],
  [has("resource.k8s.io/v1beta1"), "1.34.3", [], 1],
  [has("resource.k8s.io/v1beta1"), "1.34.3", ["resource.k8s.io/v1beta1"], 0],
  [has("policy/v1"), "1.34.3", [], 0],
  [has("gateway.networking.k8s.io/v1beta1"), "1.34.3", [], 0],
  ['{{ has "batch/v1beta1" .Capabilities.APIVersions }}', "1.34.3", [], 1],
  ['{{ "batch/v1beta1" | .Capabilities.APIVersions.Has }}', "1.34.3", [], 1],
])("in %s, for %s and %j, hides %i", (template, kubernetes, apiVersions, count) => {
  const files = new Map([["templates/a.yaml", Buffer.from(template)]]);
  const text = `${hideUnservedApis(files, { kubernetes, apiVersions }).get("templates/a.yaml")}`;
  expect([text.split("unserved.").length - 1, text.replace("unserved.", "")]).toEqual([count, template]);
});
