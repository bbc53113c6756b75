title: RabbitMQ Cluster Operator
description: Runs RabbitMQ clusters
keywords: [amqp, messaging, queue, broker]
docs: https://www.rabbitmq.com/kubernetes/operator/operator-overview
prefix: v
entry:
  namespace: rabbitmq-system
  needs: [cert-manager]
  urls:
    - https://github.com/rabbitmq/cluster-operator/releases/download/{version}/cluster-operator.yml
  upgrade:
    requires:
      - { versions: ">=2.22", kubernetes: ">=1.31" }
  readiness:
    - apiVersion: rabbitmq.com/v1beta1
      kind: RabbitmqCluster
      current: >-
        status.conditions.exists(c, c.type == 'ReconcileSuccess' && c.status == 'True') &&
        (spec.replicas == 0 || status.conditions.exists(c, c.type == 'AllReplicasReady' && c.status == 'True'))
compiledIn:
  - into: rabbitmq/cluster-operator
    repository: rabbitmq
    env: DEFAULT_RABBITMQ_IMAGE
    tags:
      2.15.0 - 2.16.0: 4.1.1-management
      2.16.1 - 2.20.1: 4.1.3-management
      2.21.0 - 2.22.3: 4.2.6-management
  - into: rabbitmq/cluster-operator
    repository: rabbitmqoperator/default-user-credential-updater
    env: DEFAULT_USER_UPDATER_IMAGE
    tags:
      2.15.0 - 2.20.1: 1.0.2
      ">=2.21.0": null
  - into: rabbitmq/cluster-operator
    repository: ghcr.io/rabbitmq/default-user-credential-updater
    env: DEFAULT_USER_UPDATER_IMAGE
    tags:
      <2.21.0: null
      2.21.0 - 2.22.3: 1.0.14
  # The operator's image on Docker Hub and on Quay has another path.
  - into: rabbitmqoperator/cluster-operator
    repository: rabbitmq
    env: DEFAULT_RABBITMQ_IMAGE
    tags:
      2.15.0 - 2.16.0: 4.1.1-management
      2.16.1 - 2.20.1: 4.1.3-management
      2.21.0 - 2.22.3: 4.2.6-management
  - into: rabbitmqoperator/cluster-operator
    repository: rabbitmqoperator/default-user-credential-updater
    env: DEFAULT_USER_UPDATER_IMAGE
    tags:
      2.15.0 - 2.20.1: 1.0.2
      ">=2.21.0": null
  - into: rabbitmqoperator/cluster-operator
    repository: ghcr.io/rabbitmq/default-user-credential-updater
    env: DEFAULT_USER_UPDATER_IMAGE
    tags:
      <2.21.0: null
      2.21.0 - 2.22.3: 1.0.14
readinessExamples:
  - kind: RabbitmqCluster
    is: ready
    spec: { replicas: 3 }
    status:
      conditions:
        - { type: ReconcileSuccess, status: "True" }
        - { type: AllReplicasReady, status: "True" }
  - kind: RabbitmqCluster
    is: ready
    spec: { replicas: 0 }
    status:
      conditions:
        - { type: ReconcileSuccess, status: "True" }
        - { type: AllReplicasReady, status: "False" }
  - kind: RabbitmqCluster
    is: waiting
    spec: { replicas: 3 }
    status:
      conditions:
        - { type: ReconcileSuccess, status: "True" }
        - { type: AllReplicasReady, status: "False" }
from:
  source:
    - rabbitmq/cluster-operator@v2.22.3:README.md
    - rabbitmq/cluster-operator@v2.22.3:config/installation/kustomization.yaml
  needs:
    - rabbitmq/cluster-operator@v2.22.3:config/installation/kustomization.yaml
    - rabbitmq/rabbitmq-website@0acf2a429b51:kubernetes/operator/install-operator.md
  upgrade:
    - rabbitmq/rabbitmq-website@0acf2a429b51:kubernetes/operator/install-operator.md
  readiness:
    - rabbitmq/cluster-operator@v2.22.3:internal/status/status.go
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/rabbitmq.com/RabbitmqCluster/testdata
  compiledIn:
    - rabbitmq/cluster-operator@v2.22.3:cmd/main.go
    - rabbitmq/cluster-operator@v2.22.3:Makefile
    - rabbitmq/cluster-operator@v2.19.2:main.go
    - rabbitmq/cluster-operator@v2.19.2:config/installation/kustomization.yaml
tried: v2.22.3
