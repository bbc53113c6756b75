title: Tekton Pipelines
description: Build and delivery pipelines as custom resources
keywords: [ci, cd]
docs: https://tekton.dev/docs/pipelines/
prefix: v
entry:
  namespace: tekton-pipelines
  urls:
    - https://github.com/tektoncd/pipeline/releases/download/{version}/release.yaml
  upgrade:
    requires:
      - { versions: "0.59 - 0.60", kubernetes: ">=1.27" }
      - { versions: ">=0.61", kubernetes: ">=1.28" }
from:
  source:
    - tektoncd/pipeline@v1.15.0:docs/install.md
    - tektoncd/pipeline@v1.15.0:test/e2e-common.sh
  upgrade:
    - tektoncd/pipeline@v1.15.0:README.md
tried: v1.15.0
