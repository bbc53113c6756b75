import type { RawOperator } from "./schema.js";

export interface CatalogEntry {
  title: string;
  description: string;
  docs: string;
  /** What upstream's versions start with. */
  prefix: "v" | "";
  /** Copied into `lading.yaml` by `add`, so that a change to the catalog never changes a project. */
  entry: RawOperator;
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
