title: kube-prometheus-stack
description: Prometheus, Alertmanager and Grafana, set up for a cluster
docs: https://github.com/prometheus-community/helm-charts/tree/main/charts/kube-prometheus-stack
prefix: ""
entry:
  namespace: monitoring
  volatile: true
  helm:
    repo: https://prometheus-community.github.io/helm-charts
    chart: kube-prometheus-stack
from:
  source:
    - to/do@0:x
tried: "0"
