# docs/kubernetes.md explains this chart. The first three values are required.

# No image is published: build the Dockerfile, and push it to a registry of your own.
image: ""
# The origin that clients use, such as https://mcp.example.com.
publicUrl: ""
# A Secret in the release's namespace. Each key becomes a variable of servers and workers. It needs
# POSTERN_SECRET; with PostgreSQL also DATABASE_URL; with several servers also REDIS_URL.
existingSecret: ""

# Names of Secrets.
imagePullSecrets: []

# sqlite or postgresql. The chart installs neither PostgreSQL nor Redis.
database: sqlite

# The volume that holds SQLite. It outlasts the release.
persistence:
  size: 10Gi
  # Empty for the cluster's default.
  storageClass: ""
  existingClaim: ""

# Variables that are not secret, for servers and workers. docs/configuration.md lists them.
env:
  POSTERN_LOG_FORMAT: json

# For servers and workers, such as a private CA that SSL_CERT_FILE names.
volumes: []
volumeMounts: []

server:
  replicas: 1
  # Lifts the container's defaults that forbid bubblewrap and Chromium's sandbox.
  sandbox: false
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# With one or more, workers do the steps of runs, and servers do none.
worker:
  replicas: 0
  stepsAtOnce: 4
  sandbox: true
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

temporal:
  # host:port of a Temporal of your own. While it is empty, workers find steps in the database.
  address: ""
  namespace: default
  taskQueue: postern

# For the host of publicUrl. It forwards the paths in files/public-paths.txt, and so not /metrics.
ingress:
  enabled: false
  className: ""
  annotations: {}
  # The certificate. Empty if the controller has its own.
  tlsSecret: ""

# These two need the Prometheus Operator. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
