import type { AddedImage } from "../settings/images.js";
import type { RawOperator } from "./schema.js";

export interface CatalogEntry {
  title: string;
  description: string;
  docs: string;
  /** What upstream's versions start with. */
  prefix: "v" | "";
  /** Copied into `lading.yaml` by `add`, so that a change to the catalog never changes a project. */
  entry: RawOperator;
  /** Read by `pull` for every operator that pins or mirrors its images, and kept in the lock. */
  compiledIn?: CompiledInImage[];
}

/** An image that an operator uses by default, and the variable or the flag that redirects it. */
export interface CompiledInImage extends Pick<AddedImage, "env" | "arg" | "withoutTag"> {
  /** The path of the operator's own image, in any registry. */
  into: string;
  repository: string;
  /** By a range of the operator image's versions. `null` is for versions that have no such setting. */
  tags: Record<string, string | null>;
}

const asset = (repository: string, tag: string, file: string) =>
  `https://github.com/${repository}/releases/download/${tag}/${file}`;

const KOURIER_AS_INGRESS = `apiVersion: v1
kind: ConfigMap
metadata:
  name: config-network
data:
  ingress-class: kourier.ingress.networking.knative.dev
`;

export const CATALOG: Readonly<Record<string, CatalogEntry>> = {
  "argo-workflows": {
    title: "Argo Workflows",
    description: "Runs jobs as steps and graphs of containers",
    docs: "https://argo-workflows.readthedocs.io/",
    prefix: "v",
    entry: { namespace: "argo", urls: [asset("argoproj/argo-workflows", "{version}", "install.yaml")] },
  },
  "cert-manager": {
    title: "cert-manager",
    description: "Issues and renews TLS certificates",
    docs: "https://cert-manager.io/docs/",
    prefix: "v",
    entry: {
      namespace: "cert-manager",
      helm: { repo: "https://charts.jetstack.io", chart: "cert-manager", values: { crds: { enabled: true } } },
    },
  },
  cilium: {
    title: "Cilium",
    description: "Pod networking and network policy with eBPF",
    docs: "https://docs.cilium.io/",
    prefix: "",
    entry: { namespace: "kube-system", volatile: true, helm: { repo: "https://helm.cilium.io", chart: "cilium" } },
  },
  "cloudnative-pg": {
    title: "CloudNativePG",
    description: "Runs PostgreSQL clusters, with failover and backups",
    docs: "https://cloudnative-pg.io/docs/",
    prefix: "",
    entry: {
      namespace: "cnpg-system",
      urls: [asset("cloudnative-pg/cloudnative-pg", "v{version}", "cnpg-{version}.yaml")],
    },
    compiledIn: [
      {
        into: "cloudnative-pg/cloudnative-pg",
        repository: "ghcr.io/cloudnative-pg/postgresql",
        env: "POSTGRES_IMAGE_NAME",
        tags: {
          "1.24.0": "16.4",
          "1.24.1": "17.0",
          "1.24.2 || 1.25.0": "17.2",
          "1.24.3 || 1.25.1": "17.4",
          "1.24.4 || 1.25.2 - 1.25.3 || 1.26.0 - 1.26.1 || 1.27.0": "17.5",
          "1.25.4 || 1.26.2 || 1.27.1": "18.0-system-trixie",
          "1.26.3 || 1.27.2 - 1.27.3 || 1.28.0 - 1.28.1": "18.1-system-trixie",
          "1.27.4 || 1.28.2 - 1.28.3 || 1.29.0 - 1.29.1": "18.3-system-trixie",
          "1.28.4 || 1.29.2 || 1.30.0": "18.4-system-trixie",
        },
      },
      {
        into: "cloudnative-pg/cloudnative-pg",
        repository: "ghcr.io/cloudnative-pg/pgbouncer",
        env: "PGBOUNCER_IMAGE_NAME",
        tags: { "<1.26.3 || 1.27.0 - 1.27.1": null, "1.26.3 - 1.30.0": "1.25.1" },
      },
    ],
  },
  "cluster-api": {
    title: "Cluster API",
    description: "Makes and upgrades clusters (the core provider)",
    docs: "https://cluster-api.sigs.k8s.io/",
    prefix: "v",
    entry: {
      namespace: "capi-system",
      needs: ["cert-manager"],
      substitute: true,
      urls: [asset("kubernetes-sigs/cluster-api", "{version}", "core-components.yaml")],
    },
  },
  "gateway-api": {
    title: "Gateway API",
    description: "The CRDs for routing traffic (standard channel)",
    docs: "https://gateway-api.sigs.k8s.io/",
    prefix: "v",
    entry: { urls: [asset("kubernetes-sigs/gateway-api", "{version}", "standard-install.yaml")] },
  },
  "knative-serving": {
    title: "Knative Serving",
    description: "Services that scale to zero, with Kourier as ingress",
    docs: "https://knative.dev/docs/serving/",
    prefix: "v",
    entry: {
      namespace: "knative-serving",
      urls: [
        asset("knative/serving", "knative-{version}", "serving-crds.yaml"),
        asset("knative/serving", "knative-{version}", "serving-core.yaml"),
        asset("knative-extensions/net-kourier", "knative-{version}", "kourier.yaml"),
      ],
      patches: [{ patch: KOURIER_AS_INGRESS }],
    },
  },
  "kube-prometheus-stack": {
    title: "kube-prometheus-stack",
    description: "Prometheus, Alertmanager and Grafana, set up for a cluster",
    docs: "https://github.com/prometheus-community/helm-charts/tree/main/charts/kube-prometheus-stack",
    prefix: "",
    entry: {
      namespace: "monitoring",
      // Grafana's admin password is random unless a value sets it.
      volatile: true,
      helm: { repo: "https://prometheus-community.github.io/helm-charts", chart: "kube-prometheus-stack" },
    },
  },
  "minio-operator": {
    title: "MinIO Operator",
    description: "Runs S3-compatible object stores",
    docs: "https://github.com/minio/operator",
    prefix: "",
    entry: { namespace: "minio-operator", helm: { repo: "https://operator.min.io", chart: "operator" } },
  },
  "prometheus-operator": {
    title: "Prometheus Operator",
    description: "Runs Prometheus and Alertmanager from custom resources",
    docs: "https://prometheus-operator.dev/",
    prefix: "v",
    entry: {
      namespace: "default",
      urls: [asset("prometheus-operator/prometheus-operator", "{version}", "bundle.yaml")],
    },
    compiledIn: [
      {
        into: "prometheus-operator/prometheus-operator",
        repository: "quay.io/prometheus/prometheus",
        arg: "--prometheus-default-base-image",
        withoutTag: true,
        tags: {
          "0.75.0 - 0.75.2": "v2.53.0",
          "0.76.0 - 0.76.2": "v2.54.0",
          "0.77.0 - 0.77.2": "v2.54.1",
          "0.78.0 - 0.78.2": "v2.55.0",
          "0.79.0 - 0.79.2": "v3.0.1",
          "0.80.0 - 0.80.1": "v3.1.0",
          "0.81.0 - 0.82.2": "v3.2.1",
          "0.83.0": "v3.4.0",
          "0.84.0 - 0.84.1": "v3.4.2",
          "0.85.0": "v3.5.0",
          "0.86.0 - 0.86.2": "v3.6.0",
          "0.87.0 - 0.87.1": "v3.7.3",
          "0.88.0 - 0.89.0": "v3.9.1",
          "0.90.0 - 0.90.1": "v3.10.0",
          "0.91.0": "v3.11.3",
          "0.92.0 - 0.92.1": "v3.12.0",
          "0.93.0": "v3.13.1",
        },
      },
      {
        into: "prometheus-operator/prometheus-operator",
        repository: "quay.io/prometheus/alertmanager",
        arg: "--alertmanager-default-base-image",
        withoutTag: true,
        tags: {
          "0.75.0 - 0.79.2": "v0.27.0",
          "0.80.0 - 0.81.0": "v0.28.0",
          "0.82.0 - 0.86.2": "v0.28.1",
          "0.87.0 - 0.87.1": "v0.29.0",
          "0.88.0 - 0.88.1": "v0.30.0",
          "0.89.0": "v0.31.0",
          "0.90.0 - 0.90.1": "v0.31.1",
          "0.91.0": "v0.32.1",
          "0.92.0 - 0.92.1": "v0.33.0",
          "0.93.0": "v0.33.1",
        },
      },
      {
        into: "prometheus-operator/prometheus-operator",
        repository: "quay.io/thanos/thanos",
        arg: "--thanos-default-base-image",
        withoutTag: true,
        tags: {
          "0.75.0 - 0.75.2": "v0.35.1",
          "0.76.0 - 0.76.2": "v0.36.0",
          "0.77.0 - 0.78.2": "v0.36.1",
          "0.79.0 - 0.81.0": "v0.37.2",
          "0.82.0 - 0.83.0": "v0.38.0",
          "0.84.0 - 0.84.1": "v0.39.1",
          "0.85.0 - 0.87.1": "v0.39.2",
          "0.88.0 - 0.89.0": "v0.40.1",
          "0.90.0 - 0.92.1": "v0.41.0",
          "0.93.0": "v0.42.2",
        },
      },
    ],
  },
  "tekton-pipelines": {
    title: "Tekton Pipelines",
    description: "Build and delivery pipelines as custom resources",
    docs: "https://tekton.dev/docs/pipelines/",
    prefix: "v",
    entry: { namespace: "tekton-pipelines", urls: [asset("tektoncd/pipeline", "{version}", "release.yaml")] },
  },
  traefik: {
    title: "Traefik",
    description: "An ingress controller and reverse proxy",
    docs: "https://doc.traefik.io/traefik/",
    prefix: "",
    entry: { namespace: "traefik", helm: { repo: "https://traefik.github.io/charts", chart: "traefik" } },
  },
};
