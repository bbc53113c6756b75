title: MinIO Operator
description: Runs S3-compatible object stores
docs: https://github.com/minio/operator
prefix: ""
entry:
  namespace: minio-operator
  helm:
    repo: https://operator.min.io
    chart: operator
from:
  source:
    - to/do@0:x
tried: "0"
