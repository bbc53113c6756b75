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
      3.7.0: v3.7.0
      3.7.1: v3.7.1
      3.7.2: v3.7.2
      3.7.3: v3.7.3
      3.7.4: v3.7.4
      3.7.5: v3.7.5
      3.7.6: v3.7.6
      3.7.7: v3.7.7
      3.7.8: v3.7.8
      3.7.9: v3.7.9
      3.7.10: v3.7.10
      3.7.11: v3.7.11
      3.7.12: v3.7.12
      3.7.13: v3.7.13
      3.7.14: v3.7.14
      3.7.15: v3.7.15
      3.7.16: v3.7.16
      3.7.17: v3.7.17
      3.7.18: v3.7.18
      4.0.0: v4.0.0
      4.0.1: v4.0.1
      4.0.2: v4.0.2
      4.0.3: v4.0.3
      4.0.4: v4.0.4
      4.0.5: v4.0.5
      4.0.6: v4.0.6
      4.0.7: v4.0.7
      4.0.8: v4.0.8
      4.0.9: v4.0.9
      4.0.10: v4.0.10
      4.1.0: v4.1.0
      4.1.1: v4.1.1
      4.1.2: v4.1.2
from:
  source:
    - argoproj/argo-workflows@v4.1.2:docs/installation.md
    - argoproj/argo-workflows@v4.1.2:Makefile
  compiledIn:
    - argoproj/argo-workflows@v4.1.2:workflow/controller/config.go
    - argoproj/argo-workflows@v4.1.2:cmd/workflow-controller/main.go
    - argoproj/argo-workflows@v4.1.2:version.go
tried: v4.1.2
