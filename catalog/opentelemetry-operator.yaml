title: OpenTelemetry Operator
description: Runs OpenTelemetry collectors and instruments workloads
keywords: [otel, tracing, metrics, logs]
docs: https://github.com/open-telemetry/opentelemetry-operator
prefix: ""
entry:
  namespace: opentelemetry-operator-system
  needs: [cert-manager]
  helm:
    repo: https://open-telemetry.github.io/opentelemetry-helm-charts
    chart: opentelemetry-operator
  upgrade:
    requires:
      - { versions: "0.121 - 0.122", kubernetes: ">=1.25 <1.37" }
      - { versions: "0.110 - 0.120", kubernetes: ">=1.25 <1.36" }
  readiness:
    - apiVersion: opentelemetry.io/v1beta1
      kind: OpenTelemetryCollector
      inProgress: >-
        status.scale.statusReplicas == '0/0' &&
        spec.mode in ['deployment', 'statefulset'] && spec.replicas > 0
      current: >-
        spec.mode == 'sidecar' ||
        status.scale.statusReplicas.split('/')[0] == status.scale.statusReplicas.split('/')[1]
readinessExamples:
  - kind: OpenTelemetryCollector
    is: ready
    spec: { mode: deployment, replicas: 2 }
    status: { scale: { statusReplicas: 2/2 } }
  - kind: OpenTelemetryCollector
    is: ready
    spec: { mode: daemonset, replicas: 2 }
    status: { scale: { statusReplicas: 0/0 } }
  - { kind: OpenTelemetryCollector, is: ready, spec: { mode: sidecar } }
  - kind: OpenTelemetryCollector
    is: waiting
    spec: { mode: deployment, replicas: 2 }
    status: { scale: { statusReplicas: 1/2 } }
  - kind: OpenTelemetryCollector
    is: waiting
    spec: { mode: deployment, replicas: 2 }
    status: { scale: { statusReplicas: 0/0 } }
from:
  source:
    - open-telemetry/opentelemetry-helm-charts@opentelemetry-operator-0.122.0:charts/opentelemetry-operator/README.md
  needs:
    - open-telemetry/opentelemetry-helm-charts@opentelemetry-operator-0.122.0:charts/opentelemetry-operator/README.md
  upgrade:
    - open-telemetry/opentelemetry-operator@v0.158.0:docs/getting-started/compatibility.md
    - open-telemetry/opentelemetry-helm-charts@opentelemetry-operator-0.122.0:charts/opentelemetry-operator/Chart.yaml
  readiness:
    - open-telemetry/opentelemetry-operator@v0.158.0:internal/status/collector/collector.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/opentelemetry.io/OpenTelemetryCollector/testdata
tried: 0.122.0
