title: Gateway API
description: The CRDs for routing traffic (standard channel)
docs: https://gateway-api.sigs.k8s.io/
prefix: v
entry:
  urls:
    - https://github.com/kubernetes-sigs/gateway-api/releases/download/{version}/standard-install.yaml
from:
  source:
    - to/do@0:x
tried: "0"
