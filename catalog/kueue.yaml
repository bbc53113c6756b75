title: Kueue
description: Queues jobs and admits them within quotas
keywords: [batch, scheduling]
docs: https://kueue.sigs.k8s.io/docs/
prefix: v
entry:
  namespace: kueue-system
  urls:
    - https://github.com/kubernetes-sigs/kueue/releases/download/{version}/manifests.yaml
  upgrade:
    requires:
      - { versions: ">=0.13", kubernetes: ">=1.29" }
  readiness:
    - apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      current: >-
        (has(spec.stopPolicy) && spec.stopPolicy != 'None') ||
        status.conditions.exists(c, c.type == 'Active' && c.status == 'True')
readinessExamples:
  - kind: ClusterQueue
    is: ready
    spec: { stopPolicy: None }
    status: { conditions: [{ type: Active, status: "True" }] }
  - kind: ClusterQueue
    is: waiting
    spec: { stopPolicy: None }
    status: { conditions: [{ type: Active, status: "False" }] }
  - kind: ClusterQueue
    is: ready
    spec: { stopPolicy: Hold }
    status: { conditions: [{ type: Active, status: "False" }] }
from:
  source:
    - kubernetes-sigs/kueue@v0.19.2:site/content/en/docs/getting-started/installation.md
  upgrade:
    - kubernetes-sigs/kueue@v0.19.2:README.md
    - kubernetes-sigs/kueue@v0.13.0:README.md
  readiness:
    - kubernetes-sigs/kueue@v0.19.2:apis/kueue/v1beta2/clusterqueue_types.go
    - kubernetes-sigs/kueue@v0.19.2:site/content/en/docs/tasks/troubleshooting/troubleshooting_queues.md
tried: v0.19.2
