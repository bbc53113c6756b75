title: Istio base
description: Istio's CRDs and other cluster-wide objects
keywords: [service mesh]
docs: https://istio.io/latest/docs/setup/install/helm/
prefix: ""
entry:
  namespace: istio-system
  helm: { repo: "https://blob.istio.io/istio-release/charts", chart: base }
from:
  source:
    - istio/istio@1.30.3:manifests/charts/base/README.md
    - istio/istio.io@0b72ea039bac:content/en/blog/2026/retirement-of-gcp/index.md
tried: 1.30.3
