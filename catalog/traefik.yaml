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
    - to/do@0:x
tried: "0"
