title: MinIO Operator
description: Runs S3-compatible object stores
keywords: [storage, bucket, tenant]
docs: https://github.com/minio/operator
prefix: ""
entry:
  namespace: minio-operator
  helm:
    repo: https://operator.min.io
    chart: operator
  upgrade:
    requires:
      - { versions: ">=7.1.1", kubernetes: ">=1.30" }
      - { versions: ">=7.0.0 <7.1.1", kubernetes: ">=1.29" }
      - { versions: "6", kubernetes: ">=1.28" }
      - { versions: "5", kubernetes: ">=1.21" }
  readiness:
    - apiVersion: minio.min.io/v2
      kind: Tenant
      current: status.currentState == 'Initialized'
compiledIn:
  - into: minio/operator
    repository: quay.io/minio/operator-sidecar
    env: OPERATOR_SIDECAR_IMAGE
    tags:
      6.0.0 - 6.0.2: v6.0.0
      6.0.3 - 6.0.4: v6.0.2
      7.0.0: v7.0.0
      7.0.1 - 7.1.1: v7.0.1
  - into: minio/operator
    repository: minio/minio
    env: TENANT_MINIO_IMAGE
    tags:
      6.0.0: RELEASE.2024-07-13T01-46-15Z
      6.0.1: RELEASE.2024-07-16T23-46-41Z
      6.0.2: RELEASE.2024-08-03T04-33-23Z
      6.0.3: RELEASE.2024-08-17T01-24-54Z
      6.0.4: RELEASE.2024-10-02T17-50-41Z
      7.0.0: RELEASE.2024-11-07T00-52-20Z
      7.0.1: RELEASE.2025-03-12T18-04-18Z
      7.1.0 - 7.1.1: RELEASE.2025-04-08T15-41-24Z
  - into: minio/operator
    repository: minio/kes
    env: TENANT_KES_IMAGE
    tags:
      6.0.0 - 6.0.2: 2024-06-17T15-47-05Z
      6.0.3: 2024-08-16T14-39-28Z
      6.0.4: 2024-09-11T07-22-50Z
      7.0.0: 2024-11-25T13-44-31Z
      7.0.1 - 7.1.1: 2025-03-12T09-35-18Z
readinessExamples:
  - { kind: Tenant, is: ready, status: { currentState: Initialized } }
  - { kind: Tenant, is: waiting, status: { currentState: Provisioning MinIO Statefulset } }
from:
  source:
    - minio/operator@v7.1.1:helm/operator/README.md
  upgrade:
    - minio/operator@v7.1.1:README.md
    - minio/operator@v7.1.1:docs/notes/v6.0.0.md
    - minio/operator@v7.1.1:docs/notes/v5.0.0.md
    - minio/operator@v7.1.0:README.md
    - minio/operator@v7.0.0:README.md
  readiness:
    - minio/operator@v7.1.1:pkg/controller/main-controller.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/minio.min.io/Tenant/testdata
  compiledIn:
    - minio/operator@v7.1.1:pkg/apis/minio.min.io/v2/constants.go
    - minio/operator@v7.1.1:pkg/resources/statefulsets/minio-sidecar.go
tried: 7.1.1
