title: cert-manager
description: Issues and renews TLS certificates
keywords: [acme, letsencrypt, x509, pki]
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
  upgrade:
    maxMinors: 1
    latestPatchFirst: true
    requires:
      - { versions: "1.16", kubernetes: ">=1.25 <1.33" }
      - { versions: "1.17 || 1.18", kubernetes: ">=1.29 <1.34" }
      - { versions: "1.19", kubernetes: ">=1.31 <1.36" }
      - { versions: "1.20", kubernetes: ">=1.32 <1.36" }
      - { versions: "1.21", kubernetes: ">=1.33 <1.37" }
  readiness:
    - apiVersion: cert-manager.io/v1
      kind: Certificate
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: cert-manager.io/v1
      kind: Issuer
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
readinessExamples:
  - { kind: Certificate, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Certificate, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: Issuer, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Issuer, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: ClusterIssuer, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ClusterIssuer, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
from:
  source:
    - cert-manager/website@776e5dba:content/docs/installation/helm.md
  upgrade:
    - cert-manager/website@776e5dba:content/docs/installation/upgrade.md
    - cert-manager/website@776e5dba:content/docs/releases/README.md
  readiness:
    - cert-manager/cert-manager@v1.21.1:pkg/apis/certmanager/v1/types_certificate.go
    - cert-manager/cert-manager@v1.21.1:pkg/apis/certmanager/v1/types_issuer.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/cert-manager.io/Certificate/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/cert-manager.io/Issuer/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/cert-manager.io/ClusterIssuer/health_test.yaml
tried: v1.21.1
