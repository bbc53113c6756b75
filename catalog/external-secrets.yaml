title: External Secrets Operator
description: Copies secrets from outside stores into Secrets
keywords: [eso, vault, aws, azure, gcp]
docs: https://external-secrets.io/latest/
prefix: ""
entry:
  namespace: external-secrets
  helm: { repo: "https://charts.external-secrets.io", chart: external-secrets }
  upgrade: { maxMinors: 1 }
  readiness:
    - apiVersion: external-secrets.io/v1
      kind: ExternalSecret
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: external-secrets.io/v1
      kind: SecretStore
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: external-secrets.io/v1
      kind: ClusterSecretStore
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
readinessExamples:
  - { kind: ExternalSecret, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ExternalSecret, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: SecretStore, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: SecretStore, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: ClusterSecretStore, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ClusterSecretStore, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
from:
  source:
    - external-secrets/external-secrets@helm-chart-2.9.0:docs/introduction/getting-started.md
  upgrade:
    - external-secrets/external-secrets@helm-chart-2.9.0:docs/introduction/stability-support.md
  readiness:
    - external-secrets/external-secrets@helm-chart-2.9.0:apis/externalsecrets/v1/externalsecret_types.go
    - external-secrets/external-secrets@helm-chart-2.9.0:apis/externalsecrets/v1/secretstore_types.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/external-secrets.io/ExternalSecret/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/external-secrets.io/SecretStore/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/external-secrets.io/ClusterSecretStore/health_test.yaml
tried: 2.9.0
