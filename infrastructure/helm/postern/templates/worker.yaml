{{- if .Values.worker.replicas }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "postern.name" . }}-worker
  labels: {{- include "postern.workerLabels" . | nindent 4 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  selector:
    matchLabels: {{- include "postern.workerLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "postern.workerLabels" . | nindent 8 }}
      {{- with .Values.worker.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "postern.pod" (list . .Values.worker) | nindent 6 }}
      containers:
        # It listens on no port, so it has no probe.
        - name: worker
          args: [worker]
          {{- include "postern.container" (list . .Values.worker) | nindent 10 }}
            - name: POSTERN_STEPS_AT_ONCE
              value: {{ quote .Values.worker.stepsAtOnce }}
{{- end }}
