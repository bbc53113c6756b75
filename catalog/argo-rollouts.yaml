title: Argo Rollouts
description: Rolls out workloads by canary or blue-green steps
keywords: [progressive delivery, deployment]
docs: https://argo-rollouts.readthedocs.io/
prefix: v
entry:
  namespace: argo-rollouts
  urls:
    - https://github.com/argoproj/argo-rollouts/releases/download/{version}/install.yaml
  readiness:
    - apiVersion: argoproj.io/v1alpha1
      kind: Rollout
      inProgress: status.workloadObservedGeneration != metadata.annotations['rollout.argoproj.io/workload-generation']
      # A pause may last until a person promotes the rollout.
      current: status.phase in ['Healthy', 'Paused']
      failed: status.phase == 'Degraded' && status.abort == true
readinessExamples:
  - { kind: Rollout, is: ready, status: { phase: Healthy } }
  - { kind: Rollout, is: ready, status: { phase: Paused } }
  - { kind: Rollout, is: waiting, status: { phase: Progressing } }
  - { kind: Rollout, is: waiting, status: { phase: Degraded } }
  - kind: Rollout
    is: waiting
    metadata: { annotations: { rollout.argoproj.io/workload-generation: "2" } }
    status: { phase: Healthy, workloadObservedGeneration: "1" }
  - { kind: Rollout, is: failed, status: { phase: Degraded, abort: true } }
from:
  source:
    - argoproj/argo-rollouts@v1.9.1:docs/installation.md
  readiness:
    - argoproj/argo-rollouts@v1.9.1:pkg/apis/rollouts/v1alpha1/types.go
    - argoproj/argo-rollouts@v1.9.1:utils/rollout/rolloututil.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/argoproj.io/Rollout/health_test.yaml
tried: v1.9.1
