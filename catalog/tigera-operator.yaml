title: Calico (Tigera operator)
description: Installs Calico for pod networking and network policy
keywords: [cni]
docs: https://docs.tigera.io/calico
prefix: v
entry:
  namespace: tigera-operator
  needs: [calico-crds]
  helm: { repo: "https://docs.tigera.io/calico/charts", chart: tigera-operator }
from:
  source:
    - projectcalico/calico@v3.32.1:charts/tigera-operator/README.md
  needs:
    - projectcalico/calico@v3.32.1:charts/tigera-operator/README.md
tried: v3.32.1
