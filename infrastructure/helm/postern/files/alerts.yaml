# Prometheus rules for a scrape job named postern. docs/monitoring.md says what to do about each.
groups:
  - name: postern
    rules:
      - alert: PosternDown
        expr: absent(up{job="postern"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No Postern server answers Prometheus.

      - alert: PosternReplicaDown
        expr: up{job="postern"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."

      # Probes show an outage while nobody calls, and refusals where nothing probes.
      - alert: PosternDatabaseUnreachable
        expr: |
          sum by (namespace, job) (rate(postern_http_requests_total{route="/readyz", status="503"}[2m])) > 0
          or
          sum by (namespace, job) (rate(postern_overloads_total{limit="database"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Postern's database does not answer.

      # Probes and scrapes would dilute the share, and /c/ passes on an upstream's own status.
      - alert: PosternServerErrors
        expr: |
          sum by (namespace, job) (rate(postern_http_requests_total{route!~"/healthz|/readyz|/metrics|/c/.*", status=~"5.."}[5m]))
          /
          sum by (namespace, job) (rate(postern_http_requests_total{route!~"/healthz|/readyz|/metrics|/c/.*"}[5m]))
          > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx."

      - alert: PosternOverloaded
        expr: sum by (namespace, job, limit) (rate(postern_overloads_total{limit!="database"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Postern refuses requests at its limit of {{ $labels.limit }}.

      - alert: PosternOpenFilesHigh
        expr: postern_open_files / (postern_open_files_limit > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its files open."

      - alert: PosternBufferedBytesHigh
        expr: postern_buffered_bytes / (postern_buffered_bytes_limit > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its buffers."

      # Each replica has its own connection, so one that lacks it is enough.
      - alert: PosternIntegrationDown
        expr: min by (namespace, job, integration) (postern_integration_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The integration {{ $labels.integration }} is down.

      # An upstream's own error is left out, since an agent's wrong argument is one.
      - alert: PosternIntegrationFailing
        expr: |
          sum by (namespace, job, integration) (rate(postern_integration_calls_total{outcome=~"unavailable|unanswered"}[5m]))
          /
          sum by (namespace, job, integration) (rate(postern_integration_calls_total[5m]))
          > 0.2
          unless
          min by (namespace, job, integration) (postern_integration_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.integration }} get no answer."
