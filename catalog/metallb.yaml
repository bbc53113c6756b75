title: MetalLB
description: Gives LoadBalancer Services addresses on bare metal
keywords: [bgp, load balancer]
docs: https://metallb.universe.tf/
prefix: ""
entry:
  namespace: metallb-system
  helm: { repo: "https://metallb.github.io/metallb", chart: metallb }
from:
  source:
    - metallb/metallb@v0.16.1:website/content/installation/_index.md
tried: 0.16.1
