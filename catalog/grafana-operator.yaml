title: Grafana Operator
description: Runs Grafana, with its dashboards and data sources
keywords: [monitoring, charts]
docs: https://grafana.github.io/grafana-operator/docs/
prefix: ""
entry:
  namespace: grafana-operator
  helm:
    repo: oci://ghcr.io/grafana/helm-charts
    chart: grafana-operator
  readiness:
    - apiVersion: grafana.integreatly.org/v1beta1
      kind: Grafana
      current: spec.suspend || (status.stage == 'complete' && status.stageStatus == 'success')
compiledIn:
  # The operator heeds the variable only if it has a digest, so it takes `images.pin`.
  - into: grafana/grafana-operator
    repository: docker.io/grafana/grafana
    env: RELATED_IMAGE_GRAFANA
    tags:
      5.19.0 - 5.20.0: 12.1.0
      5.21.0 - 5.21.4: 12.3.0
      5.22.0: 12.3.3
      5.22.1 - 5.22.2: 12.4.1
      5.23.0 - 5.24.0: 13.0.1
readinessExamples:
  - { kind: Grafana, is: ready, status: { stage: complete, stageStatus: success } }
  - { kind: Grafana, is: ready, spec: { suspend: true } }
  - { kind: Grafana, is: waiting, status: { stage: complete, stageStatus: failed } }
from:
  source:
    - grafana/grafana-operator@v5.24.0:deploy/helm/grafana-operator/README.md
  readiness:
    - grafana/grafana-operator@v5.24.0:api/v1beta1/grafana_types.go
    - grafana/grafana-operator@v5.24.0:controllers/grafana_controller.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/grafana.integreatly.org/Grafana/testdata
  compiledIn:
    - grafana/grafana-operator@v5.24.0:controllers/config/operator_constants.go
    - grafana/grafana-operator@v5.24.0:controllers/grafana_controller.go
tried: 5.24.0
