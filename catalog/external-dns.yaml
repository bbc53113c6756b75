title: ExternalDNS
description: Keeps DNS records in step with Services and Ingresses
keywords: [route53, cloudflare, domain]
docs: https://kubernetes-sigs.github.io/external-dns/
prefix: ""
entry:
  namespace: external-dns
  helm: { repo: "https://kubernetes-sigs.github.io/external-dns/", chart: external-dns }
  upgrade:
    requires:
      - { versions: ">=1.15 <1.18", kubernetes: ">=1.19 <1.33" }
      - { versions: ">=1.18", kubernetes: ">=1.21" }
requiredValues:
  - { path: provider.name, description: The DNS provider. The chart's default is aws., example: cloudflare }
  - path: policy
    description: "What it may do to records: create-only, upsert-only, or sync, which also deletes them."
    example: upsert-only
from:
  source:
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.21.1:charts/external-dns/README.md
  requiredValues:
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.21.1:charts/external-dns/values.yaml
    - kubernetes-sigs/external-dns@2bf1bf8af:charts/external-dns/values.yaml
  upgrade:
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.21.1:README.md
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.15.0:charts/external-dns/Chart.yaml
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.17.0:charts/external-dns/Chart.yaml
    - kubernetes-sigs/external-dns@external-dns-helm-chart-1.18.0:charts/external-dns/Chart.yaml
tried: 1.21.1
