import { SYSTEM_NAMESPACE } from "../install/ownership.js";
import type { KubeObject } from "../manifest/object.js";
import { STACK_CRD } from "../stack/api/definition.js";

const NAME = "lading-controller";
const PORT = 8080;
/** The Dockerfile's. */
const USER = 65532;

/** Everything that runs the controller from this image, in the order to apply it in. */
export function controllerManifests(image: string): KubeObject[] {
  const labels = { "app.kubernetes.io/name": NAME };
  const global = { name: NAME, labels };
  const metadata = { ...global, namespace: SYSTEM_NAMESPACE };
  const rbac = "rbac.authorization.k8s.io";
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: SYSTEM_NAMESPACE } },
    STACK_CRD,
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: `${rbac}/v1`,
      kind: "ClusterRole",
      metadata: global,
      // Operators bring kinds and roles of their own, so whoever installs them can have no narrower role.
      rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }],
    },
    {
      apiVersion: `${rbac}/v1`,
      kind: "ClusterRoleBinding",
      metadata: global,
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: NAME },
      subjects: [{ kind: "ServiceAccount", name: NAME, namespace: SYSTEM_NAMESPACE }],
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: {
        replicas: 2,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec(image, labels) },
      },
    },
  ];
}

function podSpec(image: string, matchLabels: Record<string, string>) {
  const probe = (path: string) => ({ httpGet: { path, port: "http" }, timeoutSeconds: 5 });
  return {
    serviceAccountName: NAME,
    nodeSelector: { "kubernetes.io/os": "linux" },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: "kubernetes.io/hostname",
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels },
      },
    ],
    containers: [
      {
        name: "controller",
        image,
        args: ["controller", "run", `--listen=:${PORT}`],
        ports: [{ name: "http", containerPort: PORT }],
        livenessProbe: { ...probe("/healthz"), failureThreshold: 6 },
        readinessProbe: probe("/readyz"),
        resources: { requests: { cpu: "100m", memory: "256Mi" }, limits: { cpu: "2", memory: "1Gi" } },
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
        volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
      },
    ],
    volumes: [{ name: "tmp", emptyDir: { sizeLimit: "1Gi" } }],
  };
}
