title: Cluster API
description: Makes and upgrades clusters (the core provider)
keywords: [capi]
docs: https://cluster-api.sigs.k8s.io/
prefix: v
entry:
  namespace: capi-system
  needs:
    - cert-manager
  substitute: true
  urls:
    - https://github.com/kubernetes-sigs/cluster-api/releases/download/{version}/core-components.yaml
  upgrade:
    maxMinors: 3
    downgrade: false
    requires:
      - { versions: "1.9", kubernetes: ">=1.28 <1.33" }
      - { versions: "1.10", kubernetes: ">=1.29 <1.34" }
      - { versions: "1.11", kubernetes: ">=1.30 <1.35" }
      - { versions: "1.12", kubernetes: ">=1.31 <1.37" }
      - { versions: "1.13", kubernetes: ">=1.32" }
      - { versions: "1.14", kubernetes: ">=1.33" }
from:
  source:
    - kubernetes-sigs/cluster-api@v1.14.0:cmd/clusterctl/client/config/providers_client.go
  needs:
    - kubernetes-sigs/cluster-api@v1.14.0:core/config/certmanager/certificate.yaml
  upgrade:
    - kubernetes-sigs/cluster-api@v1.14.0:docs/book/src/reference/versions.md
    - kubernetes-sigs/cluster-api@v1.11.9:docs/book/src/reference/versions.md
tried: v1.14.0
