title: Knative Serving
description: Services that scale to zero, with Kourier as ingress
docs: https://knative.dev/docs/serving/
prefix: v
entry:
  namespace: knative-serving
  urls:
    - https://github.com/knative/serving/releases/download/knative-{version}/serving-crds.yaml
    - https://github.com/knative/serving/releases/download/knative-{version}/serving-core.yaml
    - https://github.com/knative-extensions/net-kourier/releases/download/knative-{version}/kourier.yaml
  patches:
    - patch: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: config-network
        data:
          ingress-class: kourier.ingress.networking.knative.dev
from:
  source:
    - to/do@0:x
tried: "0"
