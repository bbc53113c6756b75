title: Cilium
description: Pod networking and network policy with eBPF
docs: https://docs.cilium.io/
prefix: ""
entry:
  namespace: kube-system
  volatile: true
  helm:
    repo: https://helm.cilium.io
    chart: cilium
from:
  source:
    - to/do@0:x
tried: "0"
