title: Cilium
description: Pod networking and network policy with eBPF
keywords: [cni]
docs: https://docs.cilium.io/
prefix: ""
entry:
  namespace: kube-system
  volatile: true
  helm:
    repo: https://helm.cilium.io
    chart: cilium
  upgrade: { maxMinors: 1, latestPatchFirst: true, downgrade: true }
from:
  source:
    - cilium/charts@009b5e9:cilium-1.20.0.tgz
  upgrade:
    - cilium/cilium@001784924625:Documentation/operations/upgrade.rst
tried: 1.20.0
