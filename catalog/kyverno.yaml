title: Kyverno
description: Validates, changes and generates objects by policy
keywords: [admission, security, cel]
docs: https://kyverno.io/docs/
prefix: ""
entry:
  namespace: kyverno
  helm: { repo: "https://kyverno.github.io/kyverno/", chart: kyverno }
  upgrade:
    requires:
      - { versions: "3.3", kubernetes: ">=1.28 <1.32" }
      - { versions: "3.4", kubernetes: ">=1.29 <1.33" }
      - { versions: "3.5", kubernetes: ">=1.30 <1.34" }
      - { versions: "3.6", kubernetes: ">=1.31 <1.35" }
      - { versions: "3.7", kubernetes: ">=1.32 <1.36" }
      - { versions: "3.8", kubernetes: ">=1.33 <1.36" }
  readiness:
    - apiVersion: kyverno.io/v1
      kind: ClusterPolicy
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: kyverno.io/v1
      kind: Policy
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: policies.kyverno.io/v1beta1
      kind: ValidatingPolicy
      # `ready` is also false for a policy that is enforced and only lacks the rights for its reports.
      current: >-
        status.conditionStatus.ready == true ||
        status.conditionStatus.conditions.exists(c, c.type == 'WebhookConfigured' && c.status == 'True')
readinessExamples:
  - { kind: ClusterPolicy, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: ClusterPolicy, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: Policy, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Policy, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: ValidatingPolicy, is: ready, status: { conditionStatus: { ready: true } } }
  - kind: ValidatingPolicy
    is: ready
    status: { conditionStatus: { ready: false, conditions: [{ type: WebhookConfigured, status: "True" }] } }
  - { kind: ValidatingPolicy, is: waiting, status: { conditionStatus: { ready: false } } }
from:
  source:
    - kyverno/kyverno@v1.19.0:charts/kyverno/README.md
  upgrade:
    - kyverno/website@ad2a8335:content/en/docs/installation/_index.md
    - kyverno/website@bcd1f63c:content/en/docs/installation/_index.md
    - kyverno/website@020b16d8:src/content/docs/docs/installation/releases.md
    - kyverno/website@7c0814a5:src/content/docs/docs/installation/releases.md
    - kyverno/kyverno@kyverno-chart-3.3.0:charts/kyverno/Chart.yaml
    - kyverno/kyverno@kyverno-chart-3.4.0:charts/kyverno/Chart.yaml
    - kyverno/kyverno@kyverno-chart-3.5.0:charts/kyverno/Chart.yaml
    - kyverno/kyverno@kyverno-chart-3.6.0:charts/kyverno/Chart.yaml
    - kyverno/kyverno@kyverno-chart-3.7.0:charts/kyverno/Chart.yaml
    - kyverno/kyverno@kyverno-chart-3.8.0:charts/kyverno/Chart.yaml
  readiness:
    - kyverno/kyverno@v1.19.0:api/kyverno/v1/policy_status.go
    - kyverno/api@b27c110:api/policies.kyverno.io/v1beta1/conditions.go
    - kyverno/kyverno@v1.19.0:pkg/controllers/policystatus/controller.go
    - kyverno/kyverno@v1.19.0:test/conformance/chainsaw/autogen/foreach-jsonpatch/policy-error.yaml
    - kyverno/kyverno@v1.19.0:test/conformance/chainsaw/_step-templates/validating-policy-ready.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/kyverno.io/Policy/health_test.yaml
tried: 3.9.0
