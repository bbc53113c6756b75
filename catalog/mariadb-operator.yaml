title: MariaDB Operator
description: Runs MariaDB servers, with replication and backups
keywords: [mysql, galera, database, sql]
docs: https://github.com/mariadb-operator/mariadb-operator
prefix: ""
entry:
  namespace: mariadb-operator
  helm:
    repo: https://mariadb-operator.github.io/mariadb-operator
    chart: mariadb-operator
    values: { crds: { enabled: true } }
  upgrade:
    stops:
      - version: "0.37"
        reason: Up to 25.10 no release may be skipped. Follow the upgrade guide of this one.
      - version: "0.38"
        reason: Clusters with asynchronous replication have a migration script to run.
      - version: "25.8"
        reason: Galera clusters need their data plane brought to this version.
      - version: "25.10"
        reason: Clusters with replication have to be migrated, and Galera clusters need the new data plane.
  readiness:
    - apiVersion: k8s.mariadb.com/v1alpha1
      kind: MariaDB
      current: spec.suspend || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: k8s.mariadb.com/v1alpha1
      kind: Database
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: k8s.mariadb.com/v1alpha1
      kind: User
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
readinessExamples:
  - { kind: MariaDB, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: MariaDB, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: Database, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Database, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: User, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: User, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: MariaDB, is: ready, spec: { suspend: true } }
from:
  source:
    - mariadb-operator/mariadb-operator@v26.6.0:docs/helm.md
    - mariadb-operator/mariadb-operator@v26.6.0:deploy/charts/mariadb-operator/values.yaml
  upgrade:
    - mariadb-operator/mariadb-operator@v26.6.0:docs/releases/UPGRADE_0.38.0.md
    - mariadb-operator/mariadb-operator@v26.6.0:docs/releases/UPGRADE_25.08.0.md
    - mariadb-operator/mariadb-operator@v26.6.0:docs/releases/UPGRADE_25.10.0.md
  readiness:
    - mariadb-operator/mariadb-operator@v26.6.0:api/v1alpha1/condition_types.go
    - mariadb-operator/mariadb-operator@v26.6.0:api/v1alpha1/mariadb_types.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/k8s.mariadb.com/MariaDB/testdata
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/k8s.mariadb.com/Database/testdata
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/k8s.mariadb.com/User/testdata
tried: 26.6.0
