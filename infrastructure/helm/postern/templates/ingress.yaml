{{- if .Values.ingress.enabled }}
{{- $name := include "postern.name" . }}
{{- $host := (urlParse .Values.publicUrl).hostname | lower }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "postern.serverLabels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        # An Ingress cannot deny a path, and a rule that diverted /metrics would miss //metrics and
        # /%6Detrics. So it names all that is public.
        paths:
          {{- range .Files.Get "files/public-paths.txt" | trim | splitList "\n" }}
          - path: {{ trim . }}
            pathType: {{ eq (trim .) "/" | ternary "Exact" "Prefix" }}
            backend:
              service: {name: {{ $name }}, port: {name: http}}
          {{- end }}
{{- end }}
