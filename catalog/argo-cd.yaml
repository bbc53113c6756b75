title: Argo CD
description: Keeps applications in step with git repositories
keywords: [argocd, gitops, delivery]
docs: https://argo-cd.readthedocs.io/
prefix: v
entry:
  namespace: argocd
  urls:
    - https://raw.githubusercontent.com/argoproj/argo-cd/{version}/manifests/install.yaml
  readiness:
    - apiVersion: argoproj.io/v1alpha1
      kind: ApplicationSet
      inProgress: status.conditions.exists(c, c.type == 'ErrorOccurred' && c.status == 'True')
      current: status.conditions.exists(c, c.type == 'ResourcesUpToDate' && c.status == 'True')
readinessExamples:
  - { kind: ApplicationSet, is: ready, status: { conditions: [{ type: ResourcesUpToDate, status: "True" }] } }
  - { kind: ApplicationSet, is: waiting, status: { conditions: [{ type: ResourcesUpToDate, status: "False" }] } }
from:
  source:
    - argoproj/argo-cd@v3.5.1:docs/getting_started.md
    - argoproj/argo-cd@v3.5.1:docs/operator-manual/upgrading/overview.md
  readiness:
    - argoproj/argo-cd@v3.5.1:pkg/apis/application/v1alpha1/applicationset_types.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/argoproj.io/ApplicationSet/health_test.yaml
tried: v3.5.1
