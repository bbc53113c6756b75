title: Karpenter
description: Starts and removes AWS nodes to fit the pods
keywords: [autoscaler, eks, ec2]
docs: https://karpenter.sh/docs/
prefix: ""
entry:
  namespace: kube-system
  helm: { repo: "oci://public.ecr.aws/karpenter", chart: karpenter }
  upgrade:
    stops:
      - { version: "1.0", reason: "Move every resource from v1beta1 to v1 here, because 1.1 no longer serves v1beta1." }
    requires:
      - { versions: "1.2 - 1.4", kubernetes: ">=1.25 <1.33" }
      - { versions: "1.5", kubernetes: ">=1.26 <1.34" }
      - { versions: "1.6 - 1.8", kubernetes: ">=1.26 <1.35" }
      - { versions: "1.9 - 1.12", kubernetes: ">=1.26 <1.36" }
      - { versions: "1.13 - 1.14", kubernetes: ">=1.26 <1.37" }
  readiness:
    - apiVersion: karpenter.sh/v1
      kind: NodePool
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    - apiVersion: karpenter.k8s.aws/v1
      kind: EC2NodeClass
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
requiredValues:
  - { path: settings.clusterName, description: The name of the EKS cluster, example: my-cluster }
readinessExamples:
  - { kind: NodePool, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: NodePool, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
  - { kind: EC2NodeClass, is: ready, status: { conditions: [{ type: Ready, status: "True" }] } }
  - { kind: EC2NodeClass, is: waiting, status: { conditions: [{ type: Ready, status: "False" }] } }
from:
  source:
    - aws/karpenter-provider-aws@v1.14.1:website/content/en/docs/getting-started/getting-started-with-karpenter/_index.md
    - aws/karpenter-provider-aws@v1.14.1:website/content/en/preview/getting-started/getting-started-with-karpenter/scripts/step08-apply-helm-chart.sh
  requiredValues:
    - aws/karpenter-provider-aws@v1.14.1:charts/karpenter/templates/deployment.yaml
  upgrade:
    - aws/karpenter-provider-aws@v1.14.1:website/content/en/docs/upgrading/upgrade-guide.md
    - aws/karpenter-provider-aws@v1.14.1:hack/docs/compatibilitymatrix_gen/compatibility.yaml
  readiness:
    - aws/karpenter-provider-aws@v1.14.1:pkg/apis/crds/karpenter.sh_nodepools.yaml
    - aws/karpenter-provider-aws@v1.14.1:pkg/apis/v1/ec2nodeclass_status.go
    - argoproj/argo-cd@v3.5.1:resource_customizations/karpenter.sh/NodePool/health_test.yaml
    - argoproj/argo-cd@v3.5.1:resource_customizations/karpenter.k8s.aws/EC2NodeClass/health_test.yaml
tried: 1.14.1
