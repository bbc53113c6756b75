# yaml-language-server: $schema=../../dist/lading.schema.json
# Six operators from their real upstream locations. `lading pull` needs a network; see docs/pinning.md.
name: platform
kubernetes: 1.34.3

operators:
  cilium:
    version: 1.19.5
    namespace: kube-system
    volatile: true # the chart makes a CA and its key on every render
    helm:
      repo: https://helm.cilium.io
      chart: cilium

  cert-manager:
    version: v1.17.0
    hold: production runs this
    namespace: cert-manager
    needs: [cilium] # no pod starts before the network does
    helm:
      repo: https://charts.jetstack.io
      chart: cert-manager
      values: { crds: { enabled: true } }

  cloudnative-pg:
    version: 1.25.2
    namespace: cnpg-system
    needs: [cilium]
    urls:
      - https://github.com/cloudnative-pg/cloudnative-pg/releases/download/v{version}/cnpg-{version}.yaml

  traefik:
    version: 34.4.1
    namespace: traefik
    needs: [cilium]
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik

  knative-serving:
    version: v1.15.0
    alsoVendor: [v1.22.1] # for `lading diff knative-serving v1.15.0 v1.22.1`
    namespace: knative-serving
    needs: [cilium]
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

  tekton-pipelines:
    version: v1.15.0
    namespace: tekton-pipelines
    needs: [cilium]
    urls:
      - https://github.com/tektoncd/pipeline/releases/download/{version}/release.yaml
