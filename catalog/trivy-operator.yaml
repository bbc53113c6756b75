title: Trivy Operator
description: Scans workloads for vulnerabilities and unsafe settings
keywords: [security, cve, sbom, aqua]
docs: https://aquasecurity.github.io/trivy-operator/
prefix: ""
entry:
  namespace: trivy-system
  helm: { repo: "https://aquasecurity.github.io/helm-charts/", chart: trivy-operator }
from:
  source:
    - aquasecurity/trivy-operator@v0.32.0:README.md
tried: 0.34.0
