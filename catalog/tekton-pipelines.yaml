title: Tekton Pipelines
description: Build and delivery pipelines as custom resources
docs: https://tekton.dev/docs/pipelines/
prefix: v
entry:
  namespace: tekton-pipelines
  urls:
    - https://github.com/tektoncd/pipeline/releases/download/{version}/release.yaml
from:
  source:
    - to/do@0:x
tried: "0"
