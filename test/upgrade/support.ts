import { configMap } from "../support/objects.js";

/** The files `NAME/VERSION.yaml` of an operator. Each has a ConfigMap, and what `more` gives for its version. */
export const releasesOf = (name, versions, more = (_version) => []) =>
  Object.fromEntries(
    versions.map((version) => [`${name}/${version}.yaml`, [configMap(name, { version }), ...more(version)]]),
  );

/** The entry of an operator whose files are from `releasesOf`. */
export const pinned = (name, version, upgrade?, rest = {}) => ({
  version,
  path: `${name}/{version}.yaml`,
  upgrade,
  ...rest,
});

/** Kubernetes 1.31 serves this kind as `v1beta3` too, and 1.32 does not. */
export const flowSchema = (name, version) => ({
  apiVersion: `flowcontrol.apiserver.k8s.io/${version}`,
  kind: "FlowSchema",
  metadata: { name },
  spec: { priorityLevelConfiguration: { name: "exempt" }, matchingPrecedence: 9000 },
});

export const titlesOf = (steps) => steps.map(({ operator = "Kubernetes", from, to }) => `${operator} ${from} ${to}`);
