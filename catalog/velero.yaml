title: Velero
description: Backs up and restores objects and volumes
keywords: [backup, snapshot, disaster recovery, migration]
docs: https://velero.io/docs/
prefix: ""
entry:
  namespace: velero
  helm: { repo: "https://vmware-tanzu.github.io/helm-charts", chart: velero }
  upgrade:
    stops:
      - { version: "7", reason: "These charts hold Velero 1.14, which the upgrade to 1.15 starts from." }
      - { version: "8", reason: "These charts hold Velero 1.15, which the upgrade to 1.16 starts from." }
      - { version: ">=9 <11", reason: "These charts hold Velero 1.16, which the upgrade to 1.17 starts from." }
      - { version: "11", reason: "These charts hold Velero 1.17, which the upgrade to 1.18 starts from." }
    requires:
      - { versions: ">=7 <13", kubernetes: ">=1.18" }
requiredValues:
  - path: initContainers
    description: The plugin of at least one storage provider.
    example:
      - name: velero-plugin-for-aws
        image: velero/velero-plugin-for-aws:v1.13.1
        volumeMounts: [{ name: plugins, mountPath: /target }]
  - path: configuration.backupStorageLocation
    description: The bucket that backups go to.
    example: [{ name: default, provider: aws, bucket: my-backups, config: { region: eu-west-1 } }]
  - path: configuration.volumeSnapshotLocation
    description: Where volume snapshots are taken. Not needed if snapshotsEnabled is false.
    example: [{ name: default, provider: aws, config: { region: eu-west-1 } }]
from:
  source:
    - vmware-tanzu/helm-charts@velero-12.1.0:README.md
    - vmware-tanzu/helm-charts@velero-12.1.0:charts/velero/README.md
  requiredValues:
    - vmware-tanzu/helm-charts@velero-12.1.0:charts/velero/README.md
    - vmware-tanzu/helm-charts@velero-12.1.0:charts/velero/values.yaml
  upgrade:
    - vmware-tanzu/velero@v1.18.1:README.md
    - vmware-tanzu/velero@d30d389b5:site/content/docs/v1.15/upgrade-to-1.15.md
    - vmware-tanzu/velero@d30d389b5:site/content/docs/v1.16/upgrade-to-1.16.md
    - vmware-tanzu/velero@d30d389b5:site/content/docs/v1.17/upgrade-to-1.17.md
    - vmware-tanzu/velero@d30d389b5:site/content/docs/v1.18/upgrade-to-1.18.md
    - vmware-tanzu/helm-charts@velero-7.0.0:charts/velero/Chart.yaml
    - vmware-tanzu/helm-charts@velero-8.0.0:charts/velero/Chart.yaml
    - vmware-tanzu/helm-charts@velero-9.0.0:charts/velero/Chart.yaml
    - vmware-tanzu/helm-charts@velero-10.0.0:charts/velero/Chart.yaml
    - vmware-tanzu/helm-charts@velero-11.0.0:charts/velero/Chart.yaml
    - vmware-tanzu/helm-charts@velero-12.0.0:charts/velero/Chart.yaml
tried: 12.1.0
