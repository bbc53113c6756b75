title: Knative Eventing
description: Routes events to services (no channel or broker included)
keywords: [cloudevents, serverless]
docs: https://knative.dev/docs/eventing/
prefix: v
entry:
  namespace: knative-eventing
  urls:
    - https://github.com/knative/eventing/releases/download/knative-{version}/eventing-crds.yaml
    - https://github.com/knative/eventing/releases/download/knative-{version}/eventing-core.yaml
  upgrade:
    maxMinors: 1
    downgrade: true
    requires:
      - { versions: "1.15", kubernetes: ">=1.28" }
      - { versions: "1.16", kubernetes: ">=1.29" }
      - { versions: "1.17", kubernetes: ">=1.30" }
      - { versions: "1.18", kubernetes: ">=1.31" }
      - { versions: "1.19 - 1.20", kubernetes: ">=1.32" }
      - { versions: "1.21", kubernetes: ">=1.33" }
      - { versions: ">=1.22", kubernetes: ">=1.34" }
from:
  source:
    - knative/docs@de125bfad88b:docs/versioned/install/yaml-install/eventing/install-eventing-with-yaml.md
  upgrade:
    - knative/docs@de125bfad88b:docs/versioned/install/upgrade/upgrade-installation.md
    - knative/community@9a14bdf:mechanics/RELEASE-VERSIONING-PRINCIPLES.md
    - knative/community@9a14bdf:mechanics/RELEASE-SCHEDULE.md
tried: v1.23.0
