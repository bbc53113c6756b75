title: Node Feature Discovery
description: Labels nodes with their hardware and system features
keywords: [nfd, cpu, pci, kernel]
docs: https://kubernetes-sigs.github.io/node-feature-discovery/
prefix: ""
entry:
  namespace: node-feature-discovery
  helm:
    repo: oci://registry.k8s.io/nfd/charts
    chart: node-feature-discovery
from:
  source:
    - kubernetes-sigs/node-feature-discovery@v0.19.0:docs/deployment/helm.md
    - kubernetes-sigs/node-feature-discovery@v0.19.0:docs/_config.yml
tried: 0.19.0
