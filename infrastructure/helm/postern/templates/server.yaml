apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- include "postern.serverLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.server.replicas }}
  strategy:
    {{- if eq .Values.database "sqlite" }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels: {{- include "postern.serverLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "postern.serverLabels" . | nindent 8 }}
      {{- with .Values.server.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "postern.pod" (list . .Values.server) | nindent 6 }}
      containers:
        - name: server
          args: [serve]
          {{- include "postern.container" (list . .Values.server) | nindent 10 }}
            {{- if .Values.worker.replicas }}
            - name: POSTERN_STEPS_AT_ONCE
              value: "0"
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # Nothing answers until the database is migrated.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # SIGTERM closes the port at once, so the Service gets what is left of the 60 seconds to
          # stop sending.
          lifecycle:
            preStop:
              sleep: {seconds: 2}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- include "postern.serverLabels" . | nindent 4 }}
spec:
  selector: {{- include "postern.serverLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
{{- if gt (int .Values.server.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- include "postern.serverLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # No server is ready while the database is away, which must not keep its node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "postern.serverLabels" . | nindent 6 }}
{{- end }}
{{- if and (eq .Values.database "sqlite") (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "postern.name" . }}
  labels: {{- include "postern.serverLabels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.persistence.size }}
{{- end }}
