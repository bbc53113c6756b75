title: CloudNativePG
description: Runs PostgreSQL clusters, with failover and backups
keywords: [cnpg, postgres, database, sql]
docs: https://cloudnative-pg.io/docs/
prefix: ""
entry:
  namespace: cnpg-system
  urls:
    - https://github.com/cloudnative-pg/cloudnative-pg/releases/download/v{version}/cnpg-{version}.yaml
  upgrade:
    maxMinors: 1
    requires:
      - { versions: "1.30", kubernetes: ">=1.34 <1.37" }
      - { versions: "1.29", kubernetes: ">=1.33 <1.36" }
      - { versions: "1.28", kubernetes: ">=1.32 <1.36" }
      - { versions: "1.27", kubernetes: ">=1.31 <1.34" }
      - { versions: "1.26", kubernetes: ">=1.30 <1.34" }
      - { versions: "1.25", kubernetes: ">=1.29 <1.33" }
  readiness:
    - apiVersion: postgresql.cnpg.io/v1
      kind: Cluster
      current: status.phase in ['Cluster in healthy state', 'Cluster upgrade delayed', 'Waiting for user action']
      failed: >-
        status.phase.startsWith('Cluster is unrecoverable') &&
        !status.phaseReason.startsWith('No pods are active')
compiledIn:
  - into: cloudnative-pg/cloudnative-pg
    repository: ghcr.io/cloudnative-pg/postgresql
    env: POSTGRES_IMAGE_NAME
    tags:
      1.24.0: "16.4"
      1.24.1: "17.0"
      1.24.2 || 1.25.0: "17.2"
      1.24.3 || 1.25.1: "17.4"
      1.24.4 || 1.25.2 - 1.25.3 || 1.26.0 - 1.26.1 || 1.27.0: "17.5"
      1.25.4 || 1.26.2 || 1.27.1: 18.0-system-trixie
      1.26.3 || 1.27.2 - 1.27.3 || 1.28.0 - 1.28.1: 18.1-system-trixie
      1.27.4 || 1.28.2 - 1.28.3 || 1.29.0 - 1.29.1: 18.3-system-trixie
      1.28.4 || 1.29.2 || 1.30.0: 18.4-system-trixie
  - into: cloudnative-pg/cloudnative-pg
    repository: ghcr.io/cloudnative-pg/pgbouncer
    env: PGBOUNCER_IMAGE_NAME
    tags:
      <1.26.3 || 1.27.0 - 1.27.1: null
      1.26.3 - 1.30.0: 1.25.1
  # Older versions have no setting for it.
  - into: cloudnative-pg/cloudnative-pg
    repository: ghcr.io/cloudnative-pg/pgbouncer
    tags:
      1.24.0 - 1.24.2 || 1.25.0: 1.23.0
      1.24.3 || 1.25.1: 1.24.0
      1.24.4 || 1.25.2 - 1.25.4 || 1.26.0 - 1.26.2 || 1.27.0 - 1.27.1: 1.24.1
      "*": null
readinessExamples:
  - { kind: Cluster, is: ready, status: { phase: Cluster in healthy state } }
  - { kind: Cluster, is: ready, status: { phase: Cluster upgrade delayed } }
  - { kind: Cluster, is: waiting, status: { phase: Setting up primary } }
  - kind: Cluster
    is: waiting
    status: { phase: Cluster is unrecoverable and needs manual intervention, phaseReason: No pods are active }
  - kind: Cluster
    is: failed
    status: { phase: Cluster is unrecoverable and needs manual intervention, phaseReason: Instance creation failed }
from:
  source:
    - cloudnative-pg/cloudnative-pg@v1.30.0:docs/src/installation_upgrade.md
  upgrade:
    - cloudnative-pg/cloudnative-pg@v1.30.0:docs/src/installation_upgrade.md
    - cloudnative-pg/cloudnative-pg@v1.30.0:docs/src/supported_releases.md
  readiness:
    - cloudnative-pg/cloudnative-pg@v1.30.0:api/v1/cluster_types.go
    - cloudnative-pg/cloudnative-pg@v1.30.0:internal/controller/cluster_controller.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/postgresql.cnpg.io/Cluster/testdata
  compiledIn:
    - cloudnative-pg/cloudnative-pg@v1.30.0:pkg/versions/versions.go
    - cloudnative-pg/cloudnative-pg@v1.30.0:internal/configuration/configuration.go
    - cloudnative-pg/cloudnative-pg@v1.27.1:pkg/specs/pgbouncer/deployments.go
tried: 1.30.0
