title: kube-prometheus-stack
description: Prometheus, Alertmanager and Grafana, set up for a cluster
keywords: [monitoring, metrics, alerts, dashboards]
docs: https://github.com/prometheus-community/helm-charts/tree/main/charts/kube-prometheus-stack
prefix: ""
entry:
  namespace: monitoring
  volatile: true
  helm:
    repo: https://prometheus-community.github.io/helm-charts
    chart: kube-prometheus-stack
  readiness:
    - apiVersion: monitoring.coreos.com/v1
      kind: Prometheus
      current: >-
        spec.paused ||
        ['Available', 'Reconciled'].all(t, status.conditions.exists(c, c.type == t && c.status == 'True'))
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
    - prometheus-community/helm-charts@kube-prometheus-stack-88.5.3:charts/kube-prometheus-stack/Chart.yaml
  readiness:
    - prometheus-operator/prometheus-operator@v0.93.0:pkg/apis/monitoring/v1/types.go
    - prometheus-operator/prometheus-operator@v0.93.0:pkg/apis/monitoring/v1/prometheus_types.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/monitoring.coreos.com/Prometheus/testdata
tried: 88.5.3
