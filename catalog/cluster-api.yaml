title: Cluster API
description: Makes and upgrades clusters (the core provider)
docs: https://cluster-api.sigs.k8s.io/
prefix: v
entry:
  namespace: capi-system
  needs:
    - cert-manager
  substitute: true
  urls:
    - https://github.com/kubernetes-sigs/cluster-api/releases/download/{version}/core-components.yaml
from:
  source:
    - to/do@0:x
tried: "0"
