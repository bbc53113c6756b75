title: Zalando Postgres Operator
description: Runs PostgreSQL clusters with Patroni
keywords: [spilo, database, sql]
docs: https://postgres-operator.readthedocs.io
prefix: ""
entry:
  namespace: postgres-operator
  helm:
    repo: https://opensource.zalando.com/postgres-operator/charts/postgres-operator
    chart: postgres-operator
    release: postgres-operator
  upgrade:
    requires:
      - { versions: ">=1.11", kubernetes: ">=1.27" }
  readiness:
    - apiVersion: acid.zalan.do/v1
      kind: postgresql
      current: status.PostgresClusterStatus == 'Running'
readinessExamples:
  - { kind: postgresql, is: ready, status: { PostgresClusterStatus: Running } }
  - { kind: postgresql, is: waiting, status: { PostgresClusterStatus: Creating } }
from:
  source:
    - zalando/postgres-operator@v2.0.1:docs/quickstart.md
  upgrade:
    - zalando/postgres-operator@v2.0.1:README.md
  readiness:
    - zalando/postgres-operator@v2.0.1:pkg/apis/acid.zalan.do/v1/const.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/acid.zalan.do/postgresql/testdata
tried: 2.0.1
