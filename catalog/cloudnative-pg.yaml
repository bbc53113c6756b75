title: CloudNativePG
description: Runs PostgreSQL clusters, with failover and backups
docs: https://cloudnative-pg.io/docs/
prefix: ""
entry:
  namespace: cnpg-system
  urls:
    - https://github.com/cloudnative-pg/cloudnative-pg/releases/download/v{version}/cnpg-{version}.yaml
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
from:
  source:
    - to/do@0:x
tried: "0"
