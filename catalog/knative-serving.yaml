title: Knative Serving
description: Services that scale to zero, with Kourier as ingress
docs: https://knative.dev/docs/serving/
prefix: v
entry:
  namespace: knative-serving
  urls:
    - https://github.com/knative/serving/releases/download/knative-{version}/serving-crds.yaml
    - https://github.com/knative/serving/releases/download/knative-{version}/serving-core.yaml
    - https://github.com/knative-extensions/net-kourier/releases/download/knative-{version}/kourier.yaml
  patches:
    - patch: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: config-network
        data:
          ingress-class: kourier.ingress.networking.knative.dev
  upgrade:
    maxMinors: 1
    downgrade: true
    requires:
      - { versions: "1.15", kubernetes: ">=1.28" }
      - { versions: "1.16", kubernetes: ">=1.29" }
      - { versions: "1.17", kubernetes: ">=1.30" }
      - { versions: "1.18", kubernetes: ">=1.31" }
      - { versions: "1.19 - 1.20", kubernetes: ">=1.32" }
      - { versions: "1.21", kubernetes: ">=1.33" }
      - { versions: ">=1.22", kubernetes: ">=1.34" }
  readiness:
    - apiVersion: serving.knative.dev/v1
      kind: Service
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
readinessExamples:
  - { kind: Service, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Service, is: waiting, status: { conditions: [{ type: Ready, status: "Unknown" }] } }
  - { kind: Service, is: waiting }
from:
  source:
    - knative/docs@de125bfad88b:docs/versioned/install/yaml-install/serving/install-serving-with-yaml.md
    - knative/docs@de125bfad88b:docs/snippets/netadapter-kourier.md
  upgrade:
    - knative/docs@de125bfad88b:docs/versioned/install/upgrade/upgrade-installation.md
    - knative/community@9a14bdf:mechanics/RELEASE-VERSIONING-PRINCIPLES.md
    - knative/community@9a14bdf:mechanics/RELEASE-SCHEDULE.md
    - knative/serving@knative-v1.23.0:vendor/knative.dev/pkg/version/version.go
  readiness:
    - knative/serving@knative-v1.23.0:pkg/apis/serving/v1/service_lifecycle.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/serving.knative.dev/Service/health_test.yaml
tried: v1.23.0
