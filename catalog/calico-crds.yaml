title: Calico CRDs
description: The CRDs of Calico and its operator, from v3.32 on
keywords: [tigera]
docs: https://docs.tigera.io/calico
prefix: v
entry:
  namespace: tigera-operator
  helm: { repo: "https://docs.tigera.io/calico/charts", chart: crd.projectcalico.org.v1 }
from:
  source:
    - projectcalico/calico@v3.32.1:charts/tigera-operator/README.md
tried: v3.32.1
