title: Longhorn
description: Replicated block storage on the nodes' own disks
keywords: [csi, volumes, snapshots]
docs: https://longhorn.io/docs/
prefix: ""
entry:
  namespace: longhorn-system
  helm:
    repo: https://charts.longhorn.io
    chart: longhorn
  upgrade: { maxMinors: 1, downgrade: false }
from:
  source:
    - longhorn/website@0f622500d3b8:content/docs/1.12.1/deploy/install/install-with-helm.md
    - longhorn/longhorn@v1.12.1:chart/Chart.yaml
  upgrade:
    - longhorn/website@0f622500d3b8:content/docs/1.12.1/deploy/upgrade/_index.md
tried: 1.12.1
