title: Prometheus Operator
description: Runs Prometheus and Alertmanager from custom resources
keywords: [monitoring, metrics, alerts, thanos]
docs: https://prometheus-operator.dev/
prefix: v
entry:
  namespace: default
  urls:
    - https://github.com/prometheus-operator/prometheus-operator/releases/download/{version}/bundle.yaml
  upgrade:
    requires:
      - { versions: ">=0.84", kubernetes: ">=1.25" }
      - { versions: ">=0.75 <0.84", kubernetes: ">=1.16" }
  readiness:
    - apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      current: >-
        spec.paused ||
        ['Available', 'Reconciled'].all(t, status.conditions.exists(c, c.type == t && c.status == 'True'))
compiledIn:
  - into: prometheus-operator/prometheus-operator
    repository: quay.io/prometheus/prometheus
    arg: --prometheus-default-base-image
    withoutTag: true
    tags:
      0.75.0 - 0.75.2: v2.53.0
      0.76.0 - 0.76.2: v2.54.0
      0.77.0 - 0.77.2: v2.54.1
      0.78.0 - 0.78.2: v2.55.0
      0.79.0 - 0.79.2: v3.0.1
      0.80.0 - 0.80.1: v3.1.0
      0.81.0 - 0.82.2: v3.2.1
      0.83.0: v3.4.0
      0.84.0 - 0.84.1: v3.4.2
      0.85.0: v3.5.0
      0.86.0 - 0.86.2: v3.6.0
      0.87.0 - 0.87.1: v3.7.3
      0.88.0 - 0.89.0: v3.9.1
      0.90.0 - 0.90.1: v3.10.0
      0.91.0: v3.11.3
      0.92.0 - 0.92.1: v3.12.0
      0.93.0: v3.13.1
  - into: prometheus-operator/prometheus-operator
    repository: quay.io/prometheus/alertmanager
    arg: --alertmanager-default-base-image
    withoutTag: true
    tags:
      0.75.0 - 0.79.2: v0.27.0
      0.80.0 - 0.81.0: v0.28.0
      0.82.0 - 0.86.2: v0.28.1
      0.87.0 - 0.87.1: v0.29.0
      0.88.0 - 0.88.1: v0.30.0
      0.89.0: v0.31.0
      0.90.0 - 0.90.1: v0.31.1
      0.91.0: v0.32.1
      0.92.0 - 0.92.1: v0.33.0
      0.93.0: v0.33.1
  - into: prometheus-operator/prometheus-operator
    repository: quay.io/thanos/thanos
    arg: --thanos-default-base-image
    withoutTag: true
    tags:
      0.75.0 - 0.75.2: v0.35.1
      0.76.0 - 0.76.2: v0.36.0
      0.77.0 - 0.78.2: v0.36.1
      0.79.0 - 0.81.0: v0.37.2
      0.82.0 - 0.83.0: v0.38.0
      0.84.0 - 0.84.1: v0.39.1
      0.85.0 - 0.87.1: v0.39.2
      0.88.0 - 0.89.0: v0.40.1
      0.90.0 - 0.92.1: v0.41.0
      0.93.0: v0.42.2
readinessExamples:
  - kind: Prometheus
    is: ready
    status:
      conditions:
        - { type: Available, status: "True" }
        - { type: Reconciled, status: "True" }
  - { kind: Prometheus, is: ready, spec: { paused: true } }
  - kind: Prometheus
    is: waiting
    status:
      conditions:
        - { type: Available, status: "Degraded" }
        - { type: Reconciled, status: "True" }
from:
  source:
    - prometheus-operator/prometheus-operator@v0.93.0:Documentation/getting-started/installation.md
  upgrade:
    - prometheus-operator/prometheus-operator@v0.93.0:Documentation/getting-started/compatibility.md
  readiness:
    - prometheus-operator/prometheus-operator@v0.93.0:pkg/apis/monitoring/v1/types.go
    - prometheus-operator/prometheus-operator@v0.93.0:pkg/apis/monitoring/v1/prometheus_types.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/monitoring.coreos.com/Prometheus/testdata
  compiledIn:
    - prometheus-operator/prometheus-operator@v0.93.0:pkg/operator/defaults.go
    - prometheus-operator/prometheus-operator@v0.93.0:cmd/operator/main.go
tried: v0.93.0
