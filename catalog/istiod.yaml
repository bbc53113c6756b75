title: Istio
description: The control plane of the Istio service mesh
keywords: [envoy, sidecar, mtls]
docs: https://istio.io/latest/docs/
prefix: ""
entry:
  namespace: istio-system
  needs: [istio-base]
  helm: { repo: "https://blob.istio.io/istio-release/charts", chart: istiod }
  upgrade:
    maxMinors: 1
    downgrade: true
    requires:
      - { versions: "1.25.0", kubernetes: ">=1.28" }
      - { versions: "1.25.1 - 1.28.1", kubernetes: ">=1.29" }
      - { versions: "1.28.2 - 1.29", kubernetes: ">=1.30" }
      - { versions: ">=1.30", kubernetes: ">=1.32" }
from:
  source:
    - istio/istio@1.30.3:manifests/charts/istio-control/istio-discovery/README.md
    - istio/istio.io@0b72ea039bac:content/en/blog/2026/retirement-of-gcp/index.md
  needs:
    - istio/istio.io@05f8505d07b8:content/en/docs/setup/upgrade/helm/index.md
  upgrade:
    - istio/istio.io@0f02a0cac242:content/en/docs/setup/upgrade/in-place/index.md
    - istio/istio@1.25.0:istioctl/pkg/install/k8sversion/version.go
    - istio/istio@1.25.1:istioctl/pkg/install/k8sversion/version.go
    - istio/istio@1.28.2:istioctl/pkg/install/k8sversion/version.go
    - istio/istio@1.30.0:istioctl/pkg/install/k8sversion/version.go
tried: 1.30.3
