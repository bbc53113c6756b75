title: Strimzi
description: Runs Apache Kafka clusters, with their topics and users
keywords: [streaming, messaging, broker]
docs: https://strimzi.io/
prefix: ""
entry:
  namespace: strimzi
  helm:
    repo: oci://quay.io/strimzi-helm
    chart: strimzi-kafka-operator
  upgrade:
    stops:
      - version: ">=0.39 <0.46"
        reason: Move every Kafka cluster from ZooKeeper to KRaft. Later versions cannot run or migrate the others.
      - version: ">=0.49 <0.52"
        reason: Convert the custom resources and the CRDs to the v1 API, the only one that 1.0 serves.
    downgrade: true
    requires:
      - { versions: ">=0.51", kubernetes: ">=1.30" }
      - { versions: ">=0.48 <0.51", kubernetes: ">=1.27" }
      - { versions: ">=0.44 <0.48", kubernetes: ">=1.25" }
  readiness:
    - apiVersion: kafka.strimzi.io/v1
      kind: Kafka
      current: status.conditions.exists(c, c.type in ['Ready', 'ReconciliationPaused'] && c.status == 'True')
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaConnect
      current: status.conditions.exists(c, c.type in ['Ready', 'ReconciliationPaused'] && c.status == 'True')
    - apiVersion: kafka.strimzi.io/v1
      kind: KafkaTopic
      current: status.conditions.exists(c, c.type in ['Ready', 'ReconciliationPaused'] && c.status == 'True')
readinessExamples:
  - { kind: Kafka, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: Kafka, is: waiting, status: { conditions: [{ type: NotReady, status: "True" }] } }
  - { kind: KafkaConnect, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: KafkaConnect, is: waiting, status: { conditions: [{ type: NotReady, status: "True" }] } }
  - { kind: KafkaTopic, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: KafkaTopic, is: waiting, status: { conditions: [{ type: NotReady, status: "True" }] } }
  - { kind: KafkaTopic, is: ready, status: { conditions: [{ type: ReconciliationPaused, status: "True" }] } }
from:
  source:
    - strimzi/strimzi-kafka-operator@1.2.0:packaging/helm-charts/helm3/strimzi-kafka-operator/README.md
  upgrade:
    - strimzi/strimzi-kafka-operator@1.2.0:CHANGELOG.md
    - strimzi/strimzi-kafka-operator@1.2.0:documentation/modules/upgrading/con-migrate-kraft-pre-0.39.adoc
    - strimzi/strimzi-kafka-operator@1.2.0:documentation/modules/upgrading/con-downgrade-paths.adoc
    - strimzi/strimzi-kafka-operator@1.0.0:documentation/assemblies/upgrading/assembly-api-conversion.adoc
  readiness:
    - "strimzi/strimzi-kafka-operator@1.2.0:operator-common/src/main/java/io/strimzi/operator/common/model/\
      StatusUtils.java"
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/kafka.strimzi.io/Kafka/testdata
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/kafka.strimzi.io/KafkaConnect/testdata
    - argoproj/argo-cd@37ee0097cf85:resource_customizations/kafka.strimzi.io/KafkaTopic/testdata
tried: 1.2.0
