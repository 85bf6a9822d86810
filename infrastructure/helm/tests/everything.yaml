# Values that reach every optional part of the chart, on PostgreSQL.
imagePullSecrets: [registry]
database: postgresql
env:
  POSTERN_TRUSTED_PROXIES: 10.0.0.0/8,fd00::/8
  SSL_CERT_FILE: /etc/company/ca.pem
volumes:
  - {name: ca, configMap: {name: company-ca}}
volumeMounts:
  - {name: ca, mountPath: /etc/company, readOnly: true}
server:
  replicas: 3
  podAnnotations: {example.com/team: platform}
worker:
  replicas: 2
  stepsAtOnce: 8
  resources:
    limits: {memory: 8Gi}
  podAnnotations: {example.com/team: platform}
  nodeSelector: {pool: steps}
  tolerations:
    - {key: steps, operator: Exists}
temporal:
  address: temporal:7233
ingress:
  enabled: true
  className: traefik
  annotations: {cert-manager.io/cluster-issuer: company}
  tlsSecret: postern-tls
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
prometheusRule:
  enabled: true
  labels: {release: prometheus}
