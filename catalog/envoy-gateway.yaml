title: Envoy Gateway
description: Runs Envoy for the Gateway API, whose CRDs it includes
keywords: [ingress]
docs: https://gateway.envoyproxy.io/docs/
prefix: v
entry:
  namespace: envoy-gateway-system
  helm: { repo: "oci://docker.io/envoyproxy", chart: gateway-helm }
  upgrade:
    requires:
      - { versions: "1.4 - 1.6", kubernetes: ">=1.30 <1.34" }
      - { versions: "1.7 - 1.8", kubernetes: ">=1.32 <1.36" }
      - { versions: "1.9", kubernetes: ">=1.33 <1.37" }
      - { versions: ">=1.9", operators: { gateway-api: ">=1.6" } }
from:
  source:
    - envoyproxy/gateway@v1.9.0:site/content/en/latest/install/install-helm.md
  upgrade:
    - envoyproxy/gateway@d32f282942:site/content/en/news/releases/matrix.md
    - envoyproxy/gateway@v1.9.0:site/content/en/latest/install/install-helm.md
tried: v1.9.0
