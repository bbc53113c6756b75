title: Argo Workflows
description: Runs jobs as steps and graphs of containers
keywords: [pipeline, dag, batch]
docs: https://argo-workflows.readthedocs.io/
prefix: v
entry:
  namespace: argo
  urls:
    - https://github.com/argoproj/argo-workflows/releases/download/{version}/install.yaml
compiledIn:
  - into: argoproj/workflow-controller
    repository: quay.io/argoproj/argoexec
    arg: --executor-image
    tags:
      ">=3.7.0": v{version}
from:
  source:
    - argoproj/argo-workflows@v4.1.2:docs/installation.md
    - argoproj/argo-workflows@v4.1.2:Makefile
  compiledIn:
    - argoproj/argo-workflows@v4.1.2:workflow/controller/config.go
    - argoproj/argo-workflows@v4.1.2:cmd/workflow-controller/main.go
    - argoproj/argo-workflows@v4.1.2:version.go
tried: v4.1.2
