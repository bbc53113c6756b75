title: Traefik
description: An ingress controller and reverse proxy
docs: https://doc.traefik.io/traefik/
prefix: ""
entry:
  namespace: traefik
  helm:
    repo: https://traefik.github.io/charts
    chart: traefik
from:
  source:
    - traefik/traefik-helm-chart@v41.3.0:README.md
tried: 41.3.0
