title: Reloader
description: Restarts workloads when their ConfigMaps or Secrets change
keywords: [stakater, rollout]
docs: https://github.com/stakater/Reloader
prefix: ""
entry:
  namespace: reloader
  helm: { repo: "https://stakater.github.io/stakater-charts", chart: reloader }
from:
  source:
    - stakater/Reloader@chart-v2.2.16:README.md
tried: 2.2.16
