title: Argo Workflows
description: Runs jobs as steps and graphs of containers
docs: https://argo-workflows.readthedocs.io/
prefix: v
entry:
  namespace: argo
  urls:
    - https://github.com/argoproj/argo-workflows/releases/download/{version}/install.yaml
from:
  source:
    - to/do@0:x
tried: "0"
