title: Sealed Secrets
description: Decrypts secrets that are kept encrypted in git
keywords: [kubeseal, encryption, gitops]
docs: https://github.com/bitnami/sealed-secrets
prefix: ""
entry:
  namespace: kube-system
  helm:
    repo: https://bitnami.github.io/sealed-secrets
    chart: sealed-secrets
    # The name that kubeseal looks for.
    values: { fullnameOverride: sealed-secrets-controller }
  readiness:
    - apiVersion: bitnami.com/v1alpha1
      kind: SealedSecret
      current: status.conditions.exists(c, c.type == 'Synced' && c.status == 'True')
readinessExamples:
  - { kind: SealedSecret, is: ready, status: { conditions: [{ type: Synced, status: "True" }] } }
  - { kind: SealedSecret, is: waiting, status: { conditions: [{ type: Synced, status: "False" }] } }
from:
  source:
    - bitnami/sealed-secrets@helm-v2.19.1:README.md
  readiness:
    - bitnami/sealed-secrets@helm-v2.19.1:pkg/apis/sealedsecrets/v1alpha1/types.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/bitnami.com/SealedSecret/health_test.yaml
tried: 2.19.1
