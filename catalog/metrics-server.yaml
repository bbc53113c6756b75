title: Metrics Server
description: Serves CPU and memory use to autoscalers and kubectl top
keywords: [hpa, autoscaling]
docs: https://github.com/kubernetes-sigs/metrics-server
prefix: ""
entry:
  namespace: kube-system
  helm: { repo: "https://kubernetes-sigs.github.io/metrics-server/", chart: metrics-server }
  upgrade:
    requires:
      - { versions: ">=3.8 <3.12", kubernetes: ">=1.25" }
      - { versions: "3.12", kubernetes: ">=1.27" }
      - { versions: "3.13", kubernetes: ">=1.31" }
from:
  source:
    - kubernetes-sigs/metrics-server@v0.9.0:charts/metrics-server/README.md
    - kubernetes-sigs/metrics-server@v0.9.0:manifests/base/deployment.yaml
  upgrade:
    - kubernetes-sigs/metrics-server@v0.9.0:README.md
    - kubernetes-sigs/metrics-server@metrics-server-helm-chart-3.8.0:charts/metrics-server/Chart.yaml
    - kubernetes-sigs/metrics-server@metrics-server-helm-chart-3.12.0:charts/metrics-server/Chart.yaml
    - kubernetes-sigs/metrics-server@metrics-server-helm-chart-3.13.0:charts/metrics-server/Chart.yaml
tried: 3.13.1
