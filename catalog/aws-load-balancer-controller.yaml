title: AWS Load Balancer Controller
description: Makes AWS load balancers for Ingresses and Services
keywords: [alb, nlb, eks]
docs: https://kubernetes-sigs.github.io/aws-load-balancer-controller/
prefix: ""
entry:
  namespace: kube-system
  volatile: true
  helm: { repo: "https://aws.github.io/eks-charts", chart: aws-load-balancer-controller }
  upgrade:
    requires:
      - { versions: ">=1.5", kubernetes: ">=1.22" }
requiredValues:
  - { path: clusterName, description: The name of the Kubernetes cluster, example: my-cluster }
from:
  source:
    - kubernetes-sigs/aws-load-balancer-controller@v3.5.0:docs/deploy/installation.md
  requiredValues:
    - kubernetes-sigs/aws-load-balancer-controller@v3.5.0:helm/aws-load-balancer-controller/templates/deployment.yaml
  upgrade:
    - kubernetes-sigs/aws-load-balancer-controller@v3.5.0:docs/deploy/installation.md
    - kubernetes-sigs/aws-load-balancer-controller@v2.5.0:helm/aws-load-balancer-controller/Chart.yaml
tried: 3.5.0
