title: Gateway API
description: The CRDs for routing traffic (standard channel)
keywords: [ingress, httproute]
docs: https://gateway-api.sigs.k8s.io/
prefix: v
entry:
  urls:
    - https://github.com/kubernetes-sigs/gateway-api/releases/download/{version}/standard-install.yaml
  upgrade:
    downgrade: false
    requires:
      - { versions: ">=1.5", kubernetes: ">=1.31" }
  readiness:
    - apiVersion: gateway.networking.k8s.io/v1
      kind: GatewayClass
      current: status.conditions.exists(c, c.type == 'Accepted' && c.status == 'True')
    - apiVersion: gateway.networking.k8s.io/v1
      kind: Gateway
      current: >-
        status.conditions.exists(c, c.type == 'Accepted' && c.status == 'True') &&
        status.conditions.exists(c, c.type == 'Programmed' && c.status == 'True')
readinessExamples:
  - { kind: GatewayClass, is: ready, status: { conditions: [{ type: Accepted, status: "True" }] } }
  - { kind: GatewayClass, is: waiting, status: { conditions: [{ type: Accepted, status: "Unknown" }] } }
  - kind: Gateway
    is: ready
    status: { conditions: [{ type: Accepted, status: "True" }, { type: Programmed, status: "True" }] }
  - kind: Gateway
    is: waiting
    status: { conditions: [{ type: Accepted, status: "True" }, { type: Programmed, status: "False" }] }
from:
  source:
    - kubernetes-sigs/gateway-api@v1.6.1:site/content/en/guides/getting-started/introduction.md
  upgrade:
    - kubernetes-sigs/gateway-api@v1.6.1:site/content/en/guides/crd-management/_index.md
    - kubernetes-sigs/gateway-api@v1.6.1:CHANGELOG/1.5-CHANGELOG.md
  readiness:
    - kubernetes-sigs/gateway-api@v1.6.1:apis/v1/gatewayclass_types.go
    - kubernetes-sigs/gateway-api@v1.6.1:apis/v1/gateway_types.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/gateway.networking.k8s.io/GatewayClass/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/gateway.networking.k8s.io/Gateway/health_test.yaml
tried: v1.6.1
