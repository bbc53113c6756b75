title: Flux
description: Keeps a cluster in step with git, OCI and Helm sources
keywords: [fluxcd, gitops, delivery]
docs: https://fluxcd.io/flux/
prefix: v
entry:
  namespace: flux-system
  urls:
    - https://github.com/fluxcd/flux2/releases/download/{version}/install.yaml
  upgrade:
    requires:
      - { versions: "2.4", kubernetes: ">=1.28" }
      - { versions: "2.5", kubernetes: ">=1.30" }
      - { versions: "2.6", kubernetes: ">=1.31" }
      - { versions: "2.7", kubernetes: ">=1.32" }
      - { versions: "2.8 || 2.9", kubernetes: ">=1.33" }
  readiness:
    - apiVersion: source.toolkit.fluxcd.io/v1
      kind: GitRepository
      current: spec.suspend == true || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
      failed: >-
        !(has(spec.suspend) && spec.suspend) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
    - apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      current: spec.suspend == true || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
      failed: >-
        !(has(spec.suspend) && spec.suspend) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      current: spec.suspend == true || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
      failed: >-
        !(has(spec.suspend) && spec.suspend) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
readinessExamples:
  - { kind: GitRepository, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: GitRepository, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: GitRepository, is: ready, spec: { suspend: true } }
  - { kind: GitRepository, is: failed, spec: {}, status: { conditions: [{ type: Stalled, status: "True" }] } }
  - { kind: Kustomization, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Kustomization, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: Kustomization, is: ready, spec: { suspend: true } }
  - { kind: Kustomization, is: failed, spec: {}, status: { conditions: [{ type: Stalled, status: "True" }] } }
  - { kind: HelmRelease, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: HelmRelease, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: HelmRelease, is: ready, spec: { suspend: true } }
  - { kind: HelmRelease, is: failed, spec: {}, status: { conditions: [{ type: Stalled, status: "True" }] } }
from:
  source:
    - fluxcd/website@6da0f383:content/en/flux/installation/_index.md
    - fluxcd/flux2@v2.9.4:manifests/install/kustomization.yaml
  upgrade:
    - fluxcd/flux2@v2.4.0:cmd/flux/check.go
    - fluxcd/flux2@v2.5.0:cmd/flux/check.go
    - fluxcd/flux2@v2.6.0:cmd/flux/check.go
    - fluxcd/flux2@v2.7.0:cmd/flux/check.go
    - fluxcd/flux2@v2.8.0:cmd/flux/check.go
    - fluxcd/flux2@v2.9.0:cmd/flux/check.go
  readiness:
    - fluxcd/source-controller@v1.8.5:docs/spec/v1/gitrepositories.md
    - fluxcd/kustomize-controller@v1.8.5:docs/spec/v1/kustomizations.md
    - fluxcd/helm-controller@v1.5.5:docs/spec/v2/helmreleases.md
    - argoproj/argo-cd@v3.5.1:resource_customizations/source.toolkit.fluxcd.io/GitRepository/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/kustomize.toolkit.fluxcd.io/Kustomization/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/helm.toolkit.fluxcd.io/HelmRelease/health_test.yaml
tried: v2.8.8
