title: cert-manager
description: Issues and renews TLS certificates
docs: https://cert-manager.io/docs/
prefix: v
entry:
  namespace: cert-manager
  helm:
    repo: https://charts.jetstack.io
    chart: cert-manager
    values:
      crds:
        enabled: true
from:
  source:
    - to/do@0:x
tried: "0"
