{{/* Short enough for a Service's name, and for "-worker" to follow. */}}
{{- define "postern.name" -}}
{{- $name := ternary .Release.Name (printf "%s-postern" .Release.Name) (contains "postern" .Release.Name) -}}
{{- $name | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "postern.labels" -}}
app.kubernetes.io/name: postern
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "postern.serverLabels" -}}
{{ include "postern.labels" . }}
app.kubernetes.io/component: server
{{- end }}

{{- define "postern.workerLabels" -}}
{{ include "postern.labels" . }}
app.kubernetes.io/component: worker
{{- end }}

{{/* What the pods of servers and workers share. It takes the root, and the values of either. */}}
{{- define "postern.pod" -}}
{{- $root := first . }}
{{- $own := last . -}}
# After SIGTERM, work in flight gets 55 seconds, and the audit log 3 more.
terminationGracePeriodSeconds: 60
# A Service named postern would otherwise add POSTERN_* variables.
enableServiceLinks: false
automountServiceAccountToken: false
# The pause container then reaps what stdio servers and steps leave behind.
shareProcessNamespace: true
{{- if $own.sandbox }}
# Kubernetes unmasks /proc only in a user namespace.
hostUsers: false
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # Otherwise each start would open every file of the volume to the group.
  fsGroupChangePolicy: OnRootMismatch
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $own.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
volumes:
  - name: data
    {{- if eq $root.Values.database "sqlite" }}
    persistentVolumeClaim:
      claimName: {{ $root.Values.persistence.existingClaim | default (include "postern.name" $root) | quote }}
    {{- else }}
    emptyDir: {}
    {{- end }}
  {{- with $root.Values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* What their containers share, from the same two. It ends in `env`, so that more can follow. */}}
{{- define "postern.container" -}}
{{- $values := (first .).Values }}
{{- $own := last . -}}
image: {{ quote $values.image }}
resources: {{- toYaml ($own.resources | default dict) | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  {{- if $own.sandbox }}
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}
  procMount: Unmasked
  {{- else }}
  seccompProfile: {type: RuntimeDefault}
  {{- end }}
volumeMounts:
  - name: data
    mountPath: /var/lib/postern
  {{- with $values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
envFrom:
  - secretRef:
      name: {{ quote $values.existingSecret }}
env:
  - name: POSTERN_LISTEN
    value: 0.0.0.0:8080
  - name: POSTERN_DATA_DIR
    value: /var/lib/postern
  - name: SERVER_PUBLIC_URL
    value: {{ quote $values.publicUrl }}
  {{- $needed := list "POSTERN_SECRET" }}
  {{- if eq $values.database "sqlite" }}
  # Empty counts as unset, whatever the Secret holds.
  - name: DATABASE_URL
    value: ""
  {{- else }}
  {{- $needed = append $needed "DATABASE_URL" }}
  {{- end }}
  {{- if gt (int $values.server.replicas) 1 }}
  {{- $needed = append $needed "REDIS_URL" }}
  {{- end }}
  # Named one by one, so that no pod starts while the Secret lacks one.
  {{- range $needed }}
  - name: {{ . }}
    valueFrom:
      secretKeyRef:
        name: {{ quote $values.existingSecret }}
        key: {{ . }}
  {{- end }}
  {{- if $values.temporal.address }}
  - name: TEMPORAL_ADDRESS
    value: {{ quote $values.temporal.address }}
  - name: TEMPORAL_NAMESPACE
    value: {{ quote $values.temporal.namespace }}
  - name: TEMPORAL_TASK_QUEUE
    value: {{ quote $values.temporal.taskQueue }}
  {{- end }}
  {{- range $name, $value := $values.env }}
  - name: {{ quote $name }}
    value: {{ quote $value }}
  {{- end }}
{{- end }}
