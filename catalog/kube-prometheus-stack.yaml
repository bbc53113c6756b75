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
# It has no readiness rule: the chart holds a Prometheus, which would never be ready in a sandbox.
from:
  source:
    - prometheus-community/helm-charts@kube-prometheus-stack-88.5.3:charts/kube-prometheus-stack/Chart.yaml
tried: 88.5.3
