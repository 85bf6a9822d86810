{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- merge (include "postern.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  # The alerts look for job="postern", whatever the release is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "postern.serverLabels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
      # Postern's own label `endpoint` would otherwise be renamed, since the Operator sets one too.
      relabelings:
        - action: labeldrop
          regex: endpoint
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- merge (include "postern.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
