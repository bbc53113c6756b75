import { chart, inFolder } from "../support/charts.js";

/** A chart that uses its token in the ways that real ones do. */
export const TOKEN_TEMPLATES = {
  secret: `apiVersion: v1
kind: Secret
metadata:
  name: app
data:
  token: {{ .Values.token | b64enc | quote }}
  url: {{ printf "postgres://app:%s@%s/app" (urlquery .Values.token) .Values.host | b64enc }}
stringData:
  config: |
    host: {{ .Values.host }}
    token: {{ .Values.token | quote }}
`,
  deployment: `apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector: { matchLabels: { app: app } }
  template:
    metadata:
      labels: { app: app }
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      containers:
        - name: app
          image: {{ .Values.image }}
          env:
            {{- if .Values.token }}
            - name: TOKEN
              valueFrom: { secretKeyRef: { name: app, key: token } }
            {{- end }}
            - { name: MODE, value: live }
`,
};

export const tokenChart = (templates = {}, files = {}) =>
  inFolder(
    chart({ ...TOKEN_TEMPLATES, ...templates }, { "values.yaml": "host: db\nimage: app:1\ntoken: ''\n", ...files }),
  );

/** The operator `app` with that chart. */
export const app = (namespace, values = {}, more = {}) => ({
  namespace,
  helm: { chart: "chart", values: { token: "${TOKEN}", ...values } },
  ...more,
});

export const FROM_FILE = { secrets: { TOKEN: { sops: "secrets.yaml", key: "app.token" } } };

export const fromSecret = (namespace) => ({
  secrets: { TOKEN: { secretRef: { namespace, name: "source", key: "token" } } },
});

export const deploymentOf = (namespace, name = "app") => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { namespace, name },
});

export const PEM = `-----BEGIN CERTIFICATE-----\n${"QUJD".repeat(16)}\n${"REVG".repeat(4)}\n-----END CERTIFICATE-----\n`;
