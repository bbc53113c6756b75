title: trust-manager
description: Copies bundles of trusted CA certificates to namespaces
keywords: [tls, x509, pki]
docs: https://cert-manager.io/docs/trust/trust-manager/
prefix: v
entry:
  namespace: cert-manager
  needs: [cert-manager]
  helm: { repo: "oci://quay.io/jetstack/charts", chart: trust-manager }
  readiness:
    - apiVersion: trust.cert-manager.io/v1alpha1
      kind: Bundle
      current: status.conditions.exists(c, c.type == 'Synced' && c.status == 'True')
readinessExamples:
  - { kind: Bundle, is: ready, status: { conditions: [{ type: Synced, status: "True" }] } }
  - { kind: Bundle, is: waiting, status: { conditions: [{ type: Synced, status: "False" }] } }
from:
  source:
    - cert-manager/website@776e5dba:content/docs/trust/trust-manager/installation.md
  needs:
    - cert-manager/website@776e5dba:content/docs/trust/trust-manager/installation.md
  readiness:
    - cert-manager/trust-manager@v0.24.0:pkg/apis/trust/v1alpha1/types_bundle.go
    - cert-manager/trust-manager@v0.24.0:pkg/bundle/bundle_test.go
tried: v0.24.0
