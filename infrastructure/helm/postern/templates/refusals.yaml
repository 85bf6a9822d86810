{{- /* Renders nothing. It stops an installation that could not work. */}}
{{- with .Values }}

{{- if not .image }}
  {{- fail "Set image. None is published, so build the Dockerfile and push it to your registry." }}
{{- end }}
{{- if not .publicUrl }}
  {{- fail "Set publicUrl to the origin that clients use, such as https://mcp.example.com." }}
{{- end }}
{{- if not .existingSecret }}
  {{- fail "Set existingSecret to the name of a Secret that holds POSTERN_SECRET." }}
{{- end }}

{{- if and (eq .database "sqlite") (gt (int .server.replicas) 1) }}
  {{- fail "Several servers cannot share SQLite. Set database=postgresql, or server.replicas=1." }}
{{- end }}
{{- if and (eq .database "sqlite") .worker.replicas }}
  {{- fail "Workers cannot reach the server's SQLite. Set database=postgresql, or worker.replicas=0." }}
{{- end }}
{{- if and .temporal.address (not .worker.replicas) }}
  {{- fail "With Temporal only workers do steps. Set worker.replicas to 1 or more." }}
{{- end }}
{{- if and .ingress.enabled (not (hasPrefix "https://" .publicUrl)) }}
  {{- fail "An Ingress needs a publicUrl with https." }}
{{- end }}

{{- $secrets := list "POSTERN_SECRET" "POSTERN_PREVIOUS_SECRET" "DATABASE_URL" "REDIS_URL"
  "OIDC_CLIENT_SECRET" "GOOGLE_CLIENT_SECRET" "HF_TOKEN" }}
{{- $own := list "POSTERN_LISTEN" "POSTERN_DATA_DIR" "SERVER_PUBLIC_URL"
  "TEMPORAL_ADDRESS" "TEMPORAL_NAMESPACE" "TEMPORAL_TASK_QUEUE" }}
{{- if .worker.replicas }}
  {{- $own = append $own "POSTERN_STEPS_AT_ONCE" }}
{{- end }}
{{- range $name, $_ := .env }}
  {{- if has $name $secrets }}
    {{- fail (printf "env.%s is secret. Put it in the Secret that existingSecret names." $name) }}
  {{- else if has $name $own }}
    {{- fail (printf "env.%s is the chart's to set. See values.yaml." $name) }}
  {{- end }}
{{- end }}

{{- end }}
