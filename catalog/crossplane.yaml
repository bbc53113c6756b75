title: Crossplane
description: Manages cloud resources through APIs that you compose
keywords: [infrastructure, provider]
docs: https://docs.crossplane.io/
prefix: ""
entry:
  namespace: crossplane-system
  helm: { repo: "https://charts.crossplane.io/stable", chart: crossplane }
  upgrade:
    maxMinors: 1
    latestPatchFirst: true
    stops:
      - version: "1.20"
        reason: Version 2 can be reached only from here. Stop using what it removes, and name each package's registry.
  readiness:
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      current: >-
        status.conditions.exists(c, c.type == 'Installed' && c.status == 'True') &&
        status.conditions.exists(c, c.type == 'Healthy' && c.status == 'True')
    - apiVersion: apiextensions.crossplane.io/v1
      kind: CompositeResourceDefinition
      current: status.conditions.exists(c, c.type == 'Established' && c.status == 'True')
readinessExamples:
  - kind: Provider
    is: ready
    status: { conditions: [{ type: Installed, status: "True" }, { type: Healthy, status: "True" }] }
  - kind: Provider
    is: waiting
    status: { conditions: [{ type: Installed, status: "True" }, { type: Healthy, status: "False" }] }
  - { kind: CompositeResourceDefinition, is: ready, status: { conditions: [{ type: Established, status: "True" }] } }
  - { kind: CompositeResourceDefinition, is: waiting }
from:
  source:
    - crossplane/docs@56a4808e:content/v2.3/get-started/install.md
  upgrade:
    - crossplane/docs@56a4808e:content/v2.3/guides/upgrade-crossplane.md
    - crossplane/docs@56a4808e:content/v2.3/guides/upgrade-to-crossplane-v2.md
  readiness:
    - crossplane/crossplane@v2.3.4:apis/pkg/v1/conditions.go
    - crossplane/crossplane@v2.3.4:apis/apiextensions/v1/conditions.go
    - crossplane/docs@56a4808e:content/v2.3/composition/composite-resource-definitions.md
    - argoproj/argo-cd@v3.5.1:resource_customizations/pkg.crossplane.io/Provider/health_test.yaml
tried: 2.3.4
