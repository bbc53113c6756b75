title: KEDA
description: Scales workloads by events, down to zero
keywords: [autoscaling, hpa, queue]
docs: https://keda.sh/docs/
prefix: ""
entry:
  namespace: keda
  helm: { repo: "https://kedacore.github.io/charts", chart: keda }
  upgrade:
    requires:
      - { versions: "2.15 || 2.16", kubernetes: ">=1.27" }
      - { versions: "2.17", kubernetes: ">=1.29" }
      - { versions: ">=2.18 <2.21", kubernetes: ">=1.30" }
  readiness:
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledJob
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
readinessExamples:
  - { kind: ScaledObject, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ScaledObject, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: ScaledJob, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ScaledJob, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
from:
  source:
    - kedacore/charts@v2.20.2:keda/README.md
  upgrade:
    - kedacore/keda-docs@a55c5d34:content/docs/2.15/deploy.md
    - kedacore/keda-docs@a55c5d34:content/docs/2.16/deploy.md
    - kedacore/keda-docs@a55c5d34:content/docs/2.17/deploy.md
    - kedacore/keda-docs@a55c5d34:content/docs/2.18/deploy.md
    - kedacore/keda-docs@a55c5d34:content/docs/2.19/deploy.md
    - kedacore/keda-docs@a55c5d34:content/docs/2.20/deploy.md
  readiness:
    - kedacore/keda@v2.20.2:apis/keda/v1alpha1/condition_types.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/keda.sh/ScaledObject/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/keda.sh/ScaledJob/health_test.yaml
tried: 2.20.2
